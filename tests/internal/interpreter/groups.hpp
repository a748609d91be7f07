#pragma once

#include "internal/interpreter/device_memory.hpp"

namespace tenure::testing {

/// Runs one launch. A race, or an access out of bounds, is a DeviceError.
void run_groups(const ir::Kernel& kernel, std::int64_t group_count, std::span<const std::uint64_t> arguments,
                DeviceMemory& memory, int subgroup_size);

}  // namespace tenure::testing
