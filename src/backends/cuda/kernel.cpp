#include "backends/cuda/kernel.hpp"

#include "backends/cuda/ptx_emitter.hpp"

namespace tenure::cuda {

Code::Code(Driver::Handle context, const std::string& binary, int group_size)
    : context_(context), group_size_(static_cast<unsigned>(group_size)) {
  const CurrentContext current(context_);
  Driver::Handle module = nullptr;
  driver_.check(driver_.ModuleLoadData(&module, binary.c_str()), "load a kernel");
  Owned owned(module, driver_.ModuleUnload);
  driver_.check(driver_.ModuleGetFunction(&function_, module, kernel_symbol), "load a kernel");
  module_ = std::move(owned);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only loading the driver can throw, and it is loaded by now.
Code::~Code() {
  const CurrentContext current(context_);
  // A launch may still be running this code.
  driver_.CtxSynchronize();
  module_.reset();
}

Driver::KernelParameters Code::parameters(unsigned group_count, void** parameter) const {
  return {function_, {group_count, 1, 1}, {group_size_, 1, 1}, 0, parameter, nullptr};
}

void Code::launch(Driver::Handle stream, unsigned group_count, const std::uint64_t* arguments) const {
  // The driver copies the words and does not change them.
  void* parameter = const_cast<std::uint64_t*>(arguments);
  driver_.check(driver_.LaunchKernel(function_, group_count, 1, 1, group_size_, 1, 1, 0, stream, &parameter, nullptr),
                "launch a kernel");
  has_launched_.store(true, std::memory_order_relaxed);
}

}  // namespace tenure::cuda
