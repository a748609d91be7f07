#include "backends/cuda/driver.hpp"

#include "base/error.hpp"

namespace tenure::cuda {
namespace {

Driver load() {
  const VendorLibrary library("the NVIDIA driver", {"libcuda.so.1"},
                              "on a machine with an NVIDIA GPU, install its driver");
  if (library.find("cuLibraryLoadData").address == nullptr)
    fail<DeviceError>("the NVIDIA driver is too old; install release 525 or later, which has CUDA 12");
  Driver driver{library};
  driver.check(driver.Init(0), "start the driver");
  return driver;
}

}  // namespace

const Driver& Driver::get() {
  // Never destroyed: tensors may be freed while the process exits.
  static const Driver& driver = *new Driver(load());
  return driver;
}

void Driver::check(Result result, std::string_view action) const {
  if (result == 0) return;
  const char* name = nullptr;
  const char* text = nullptr;
  if (GetErrorName(result, &name) != 0 || GetErrorString(result, &text) != 0) {
    fail<DeviceError>("cuda: could not {}: error {}", action, result);
  }
  if (result == out_of_memory) fail<MemoryError>("cuda: could not {}: {} ({})", action, text, name);
  fail<DeviceError>("cuda: could not {}: {} ({})", action, text, name);
}

int Driver::version() const {
  int version = 0;
  check(DriverGetVersion(&version), "ask the driver's version");
  return version;
}

std::string Driver::describe() const {
  // The API gives only CUDA's version. The driver's own ends the name of its file: "/.../libcuda.so.580.65.06 (...".
  constexpr std::string_view stem = "libcuda.so.";
  const std::string file = library.identity("cuInit");
  const std::size_t start = file.rfind(stem);
  const std::string rest = start == std::string::npos ? "" : file.substr(start + stem.size());
  const std::string release = rest.substr(0, rest.find(' '));
  return formatted("NVIDIA{}, CUDA {}.{}", release.find('.') == std::string::npos ? "" : " " + release,
                   version() / 1000, version() % 1000 / 10);
}

}  // namespace tenure::cuda
