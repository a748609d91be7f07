#include "backends/cuda/ptx_compiler.hpp"

#include "base/error.hpp"
#include "runtime/backend.hpp"

namespace tenure::cuda {

// Loading PTX as a module would compile it too, but only the linker hands out the result.
std::string compile_ptx(Driver::Handle context, const std::string& ptx) {
  const Driver& driver = Driver::get();
  const CurrentContext current(context);
  std::array<char, 4096> log{};
  std::array options = {Driver::jit_error_log, Driver::jit_error_log_size};
  // An option's value has the place of a pointer, even if it is a number.
  std::array<void*, 2> values = {log.data(), runtime::host_pointer<void>(log.size() - 1)};
  const auto check = [&](Driver::Result result) {
    if (result == Driver::invalid_ptx) broken(formatted("NVIDIA's driver refused a kernel: {}", log.data()));
    driver.check(result, "compile a kernel");
  };

  Driver::Handle link = nullptr;
  check(driver.LinkCreate(options.size(), options.data(), values.data(), &link));
  const Owned owner(link, driver.LinkDestroy);
  check(driver.LinkAddData(link, Driver::jit_input_ptx, ptx.c_str(), ptx.size() + 1, "kernel", 0, nullptr, nullptr));
  const char* binary = nullptr;
  std::size_t size_bytes = 0;
  check(driver.LinkComplete(link, &binary, &size_bytes));
  return {binary, size_bytes};
}

}  // namespace tenure::cuda
