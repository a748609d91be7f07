#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

// The limits of this process's control groups, in both of Linux's versions. Those of a group's ancestors apply too.
// `root` is the folder that holds `proc` and `sys`: "/", except in tests.

namespace tenure::runtime {

/// The least CPU quota, rounded up to whole cores, if there is one.
std::optional<std::size_t> cgroup_cores(const std::filesystem::path& root);

/// The memory limits, as they were at its construction.
class CgroupMemory {
 public:
  explicit CgroupMemory(const std::filesystem::path& root);

  /// The least limit, if there is one.
  std::optional<std::uint64_t> limit_bytes() const;
  /// What can still be used before some group reaches its limit, less a small reserve. All the processes of a group
  /// count. Cached files do not, since the kernel drops them first. It reads a file for each limit.
  std::uint64_t room_bytes() const;

 private:
  struct Limit {
    std::filesystem::path folder;
    bool is_version1;
    std::uint64_t limit_bytes;
  };

  std::vector<Limit> limits_;
};

}  // namespace tenure::runtime
