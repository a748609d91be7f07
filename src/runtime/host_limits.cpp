#include "runtime/host_limits.hpp"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "base/shape.hpp"

namespace tenure::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// A group without a quota has "max" or -1 in its place.
std::size_t cores_in_quota(std::istream& quota_file, std::istream& period_file) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(quota_file >> quota) || !(period_file >> period) || quota <= 0 || period <= 0) return unlimited;
  return static_cast<std::size_t>(ceil_div(quota, period));
}

std::size_t cgroup_cores() {
  const fs::path root = "/sys/fs/cgroup";
  std::ifstream version1_quota(root / "cpu/cpu.cfs_quota_us");
  std::ifstream version1_period(root / "cpu/cpu.cfs_period_us");
  std::size_t cores = cores_in_quota(version1_quota, version1_period);

  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (!line.starts_with("0::/")) continue;
    // In version 2 the quota of every ancestor applies too.
    for (fs::path group = line.substr(3);; group = group.parent_path()) {
      std::ifstream limit(root / group.relative_path() / "cpu.max");
      cores = std::min(cores, cores_in_quota(limit, limit));
      if (!group.has_relative_path()) break;
    }
  }
  return cores;
}

}  // namespace

std::size_t available_cores() {
  cpu_set_t allowed;
  const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                : std::thread::hardware_concurrency();
  return std::max<std::size_t>(1, std::min(cores, cgroup_cores()));
}

std::uint64_t host_memory_bytes() {
  struct sysinfo info {};
  if (sysinfo(&info) != 0) return unlimited;
  return (static_cast<std::uint64_t>(info.totalram) + info.totalswap) * info.mem_unit;
}

}  // namespace tenure::runtime
