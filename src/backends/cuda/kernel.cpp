#include "backends/cuda/kernel.hpp"

#include "backends/cuda/ptx_emitter.hpp"
#include "base/error.hpp"

namespace tenure::cuda {

// Of the driver's three ways to compile PTX, only this one has good code and lets other threads go on. Loading a module
// locks the context, which stops copies and other compiles. The linker would hand out the machine code, but compiles
// it as relocatable, which made kernels take up to 1.5 times as long.
Code::Code(Driver::Handle context, const std::string& ptx, int group_size, std::size_t shared_bytes)
    : context_(context),
      group_size_(static_cast<unsigned>(group_size)),
      shared_bytes_(static_cast<unsigned>(shared_bytes)) {
  const CurrentContext current(context_);
  const auto check = [&](Driver::Result result) {
    if (result == Driver::invalid_ptx) fail<DeviceError>("cuda: the driver refused a kernel: {}", log_.data());
    driver_.check(result, "compile a kernel");
  };
  std::array options = {Driver::jit_error_log, Driver::jit_error_log_size};
  // An option's value has the place of a pointer, even if it is a number.
  std::array<void*, 2> values = {log_.data(), runtime::host_pointer<void>(log_.size() - 1)};
  Driver::Handle library = nullptr;
  check(driver_.LibraryLoadData(&library, ptx.c_str(), options.data(), values.data(), options.size(), nullptr, nullptr,
                                0));
  Owned owned(library, driver_.LibraryUnload);
  Driver::Handle module = nullptr;
  check(driver_.LibraryGetModule(&module, library));
  check(driver_.ModuleGetFunction(&function_, module, kernel_symbol));
  if (shared_bytes > 0)
    check(
        driver_.FuncSetAttribute(function_, Driver::function_max_dynamic_shared_bytes, static_cast<int>(shared_bytes)));
  library_ = std::move(owned);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only loading the driver can throw, and it is loaded by now.
Code::~Code() {
  const CurrentContext current(context_);
  // A launch may still be running this code.
  driver_.CtxSynchronize();
  library_.reset();
}

Driver::KernelParameters Code::parameters(unsigned group_count, void** parameter) const {
  return {function_, {group_count, 1, 1}, {group_size_, 1, 1}, shared_bytes_, parameter, nullptr};
}

void Code::launch(Driver::Handle stream, unsigned group_count, const std::uint64_t* arguments) const {
  // The driver copies the words and does not change them.
  void* parameter = const_cast<std::uint64_t*>(arguments);
  driver_.check(
      driver_.LaunchKernel(function_, group_count, 1, 1, group_size_, 1, 1, shared_bytes_, stream, &parameter, nullptr),
      "launch a kernel");
  has_launched_.store(true, std::memory_order_relaxed);
}

}  // namespace tenure::cuda
