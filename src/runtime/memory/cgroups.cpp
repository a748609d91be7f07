#include "runtime/memory/cgroups.hpp"

#include <algorithm>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <sstream>
#include <string>

#include "base/constants.hpp"
#include "base/shape.hpp"

namespace tenure::runtime {
namespace {

namespace fs = std::filesystem;

/// Version 1 shows the absence of a memory limit as a number just under 2^63.
constexpr std::uint64_t max_real_limit_bytes = std::uint64_t{1} << 62;

/// A reserve for memory that the pools do not see: small allocations, the compiler's work, and page tables, which take
/// a 512th of the memory that they map.
std::uint64_t reserve_bytes(std::uint64_t limit_bytes) { return 16 * mebibyte + limit_bytes / 256; }

bool is_in_comma_list(std::string_view item, const std::string& list) {
  return ("," + list + ",").find("," + std::string(item) + ",") != std::string::npos;
}

struct Membership {
  bool is_version1;
  fs::path group;
};

/// Each line of the file is `ID:CONTROLLERS:GROUP`. Version 2 names no controllers, and has those that version 1 lacks.
std::optional<Membership> find_membership(const fs::path& root, std::string_view controller) {
  std::optional<Membership> found;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    if (is_in_comma_list(controller, controllers)) return Membership{true, group};
    if (controllers.empty()) found = Membership{false, group};
  }
  return found;
}

/// In `mountinfo`, white space and backslashes are written as a backslash and three octal digits.
fs::path unescaped_mount_path(std::string text) {
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos && at + 3 < text.size(); ++at) {
    const int code = (text[at + 1] - '0') * 64 + (text[at + 2] - '0') * 8 + (text[at + 3] - '0');
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text;
}

struct Hierarchy {
  bool is_version1 = false;
  /// From the highest ancestor that is mounted down to the process's own group.
  std::vector<fs::path> folders;
};

Hierarchy find_hierarchy(const fs::path& root, std::string_view controller) {
  const std::optional<Membership> membership = find_membership(root, controller);
  if (!membership) return {};
  Hierarchy longest{membership->is_version1, {}};
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE MOUNTED_GROUP MOUNT_POINT OPTIONS... - TYPE SOURCE CONTROLLERS
    if (line.find(membership->is_version1 ? " - cgroup " : " - cgroup2 ") == std::string::npos) continue;
    std::istringstream words(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(words), {});
    if (fields.size() < 9 || (membership->is_version1 && !is_in_comma_list(controller, fields.back()))) continue;

    std::vector<fs::path> folders = {root / unescaped_mount_path(fields[4]).relative_path()};
    // A container mounts its own group, not the root. If ours is not within that, the container's limits are all
    // that can be known.
    const fs::path below = membership->group.lexically_relative(unescaped_mount_path(fields[3]));
    for (const fs::path& name : below) {
      if (name == "." || name == "..") break;
      folders.push_back(folders.back() / name);
    }
    if (folders.size() >= longest.folders.size()) longest.folders = std::move(folders);
  }
  return longest;
}

/// A group without a quota has "max" or -1 in its place.
std::optional<std::size_t> cores_in_quota(const fs::path& folder, bool is_version1) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (is_version1) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  } else {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::size_t>(ceil_div(quota, period));
}

std::uint64_t sum_of_memory_stats(const fs::path& folder, std::initializer_list<std::string_view> names) {
  std::ifstream file(folder / "memory.stat");
  std::uint64_t sum = 0;
  std::string name;
  for (std::uint64_t value = 0; file >> name >> value;) {
    if (std::ranges::count(names, name) != 0) sum += value;
  }
  return sum;
}

}  // namespace

std::optional<std::size_t> cgroup_cores(const fs::path& root) {
  const Hierarchy hierarchy = find_hierarchy(root, "cpu");
  std::optional<std::size_t> least;
  for (const fs::path& folder : hierarchy.folders) {
    const std::optional<std::size_t> cores = cores_in_quota(folder, hierarchy.is_version1);
    if (cores && (!least || *cores < *least)) least = cores;
  }
  return least;
}

CgroupMemory::CgroupMemory(const fs::path& root) {
  const auto [is_version1, folders] = find_hierarchy(root, "memory");
  for (const fs::path& folder : folders) {
    // Without a limit, version 2 has "max" here.
    std::ifstream file(folder / (is_version1 ? "memory.limit_in_bytes" : "memory.max"));
    if (std::uint64_t bytes = 0; file >> bytes && bytes < max_real_limit_bytes)
      limits_.push_back({folder, is_version1, bytes});
  }
  if (!is_version1 || folders.empty()) return;
  // Version 1 also reports the limit of ancestors that are not mounted. Their usage cannot be read, so that of the
  // highest mounted group approximates it.
  const std::uint64_t inherited_bytes = sum_of_memory_stats(folders.back(), {"hierarchical_memory_limit"});
  if (inherited_bytes > 0 && inherited_bytes < limit_bytes().value_or(max_real_limit_bytes))
    limits_.push_back({folders.front(), true, inherited_bytes});
}

std::optional<std::uint64_t> CgroupMemory::limit_bytes() const {
  if (limits_.empty()) return std::nullopt;
  return std::ranges::min_element(limits_, {}, &Limit::limit_bytes)->limit_bytes;
}

std::uint64_t CgroupMemory::room_bytes() const {
  std::uint64_t least_bytes = std::numeric_limits<std::uint64_t>::max();
  for (const Limit& limit : limits_) {
    const std::uint64_t used_bytes = limit.is_version1 ? sum_of_memory_stats(limit.folder, {"total_rss", "total_shmem"})
                                                       : sum_of_memory_stats(limit.folder, {"anon", "shmem"});
    const std::uint64_t taken_bytes = std::min(limit.limit_bytes, used_bytes + reserve_bytes(limit.limit_bytes));
    least_bytes = std::min(least_bytes, limit.limit_bytes - taken_bytes);
  }
  return least_bytes;
}

}  // namespace tenure::runtime
