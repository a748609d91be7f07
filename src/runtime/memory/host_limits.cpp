#include "runtime/memory/host_limits.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "tenure/detail/process.hpp"

namespace tenure {
namespace runtime {
namespace {

std::uint64_t installed_memory_bytes() {
  struct sysinfo info {};
  if (sysinfo(&info) != 0) return std::numeric_limits<std::uint64_t>::max();
  return (static_cast<std::uint64_t>(info.totalram) + info.totalswap) * info.mem_unit;
}

std::uint64_t free_installed_memory_bytes() {
  std::ifstream file("/proc/meminfo");
  std::uint64_t kibibytes = 0;
  for (std::string word; file >> word;) {
    if (word == "MemAvailable:" && file >> kibibytes) return kibibytes << 10;
  }
  return installed_memory_bytes();
}

}  // namespace

std::size_t available_cores() {
  cpu_set_t allowed;
  const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                : std::thread::hardware_concurrency();
  return std::max<std::size_t>(1, std::min(cores, cgroup_cores("/").value_or(cores)));
}

std::size_t threads_within_address_space() {
  // glibc reserves 8 MiB for a thread's stack and 64 MiB for its heap, and kernels take up to 4 MiB of scratch.
  constexpr std::uint64_t thread_bytes = std::uint64_t{76} << 20;
  // The rest is for LLVM, drivers and data.
  constexpr std::uint64_t share = 4;
  rlimit limit{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur / share / thread_bytes;
}

const CgroupMemory& own_cgroup_memory() {
  // Never destroyed: other threads may allocate while the process exits.
  static const CgroupMemory& memory = *new CgroupMemory("/");
  return memory;
}

std::uint64_t host_memory_bytes() {
  const std::uint64_t installed_bytes = installed_memory_bytes();
  return std::min(installed_bytes, own_cgroup_memory().limit_bytes().value_or(installed_bytes));
}

std::uint64_t free_host_memory_bytes() {
  return std::min(free_installed_memory_bytes(), own_cgroup_memory().room_bytes());
}

}  // namespace runtime

std::uint64_t available_host_bytes() { return runtime::free_host_memory_bytes(); }

}  // namespace tenure
