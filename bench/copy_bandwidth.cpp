#include "copy_bandwidth.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "timing.hpp"

namespace bench {
namespace {

double host_bandwidth() {
  constexpr std::size_t size_bytes = std::size_t{512} << 20;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) throw std::runtime_error("cannot count the cores");
  const auto cores = static_cast<std::size_t>(CPU_COUNT(&allowed));
  const std::size_t part_bytes = size_bytes / cores;
  const std::vector<char> source(size_bytes, 1);
  std::vector<char> destination(size_bytes, 2);
  const auto copy = [&] {
    std::vector<std::jthread> threads;
    threads.reserve(cores);
    for (std::size_t core = 0; core < cores; ++core) {
      threads.emplace_back(
          [&, core] { std::memcpy(&destination[core * part_bytes], &source[core * part_bytes], part_bytes); });
    }
  };
  return 2.0 * static_cast<double>(part_bytes * cores) / median_seconds(copy, [] {});
}

/// Calls a function of the CUDA driver.
template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto function = reinterpret_cast<int (*)(Arguments...)>(driver != nullptr ? dlsym(driver, name) : nullptr);
  if (function == nullptr || function(arguments...) != 0) throw std::runtime_error(std::string(name) + " failed");
}

double cuda_bandwidth(int index) {
  constexpr std::size_t size_bytes = std::size_t{1} << 30;
  int device = 0;
  void* context = nullptr;
  std::uint64_t source = 0;
  call_driver("cuInit", 0U);
  call_driver("cuDeviceGet", &device, index);
  call_driver("cuDevicePrimaryCtxRetain", &context, device);
  call_driver("cuCtxSetCurrent", context);
  call_driver("cuMemAlloc_v2", &source, 2 * size_bytes);
  call_driver("cuMemsetD32_v2", source, 0x9e3779b9U, size_bytes / 4);
  const double seconds =
      median_seconds([&] { call_driver("cuMemcpyDtoD_v2", source + size_bytes, source, size_bytes); },
                     [] { call_driver("cuCtxSynchronize"); });
  call_driver("cuMemFree_v2", source);
  return 2.0 * size_bytes / seconds;
}

}  // namespace

double copy_bandwidth(const tenure::Device& device) {
  return device.kind() == "cpu" ? host_bandwidth() : cuda_bandwidth(device.index());
}

}  // namespace bench
