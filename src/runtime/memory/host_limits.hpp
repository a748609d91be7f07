#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/memory/cgroups.hpp"

// How many cores and how much host memory this process may use.

namespace tenure::runtime {

/// The cores that affinity and the cgroups' quotas allow this process.
std::size_t available_cores();

/// The threads that may be started for work, if the address space is limited (`ulimit -v`).
std::size_t threads_within_address_space();

/// This process's limits, which are read at the first call.
const CgroupMemory& own_cgroup_memory();

/// The host's memory and swap, or the cgroups' limit if that is less.
std::uint64_t host_memory_bytes();
/// What this process could still get of that. Cached files count as free.
std::uint64_t free_host_memory_bytes();

}  // namespace tenure::runtime
