#pragma once

#include <array>
#include <string_view>

#include "tenure/device.hpp"

// The names of device kinds and memory spaces.

namespace tenure {

inline constexpr std::string_view host_kind = "cpu";
/// What a device's name may start with. backends/kinds.hpp has a row for each.
inline constexpr auto device_kinds = std::to_array<std::string_view>({host_kind, "cuda", "vulkan", "pjrt"});
/// The name of the device for dry runs.
inline constexpr std::string_view dry_run_kind = "dry_run";
/// The name for arrays that move between the host and a GPU.
inline constexpr std::string_view automatic_kind = "auto";

/// Throws ValueError for what `memory_space_name` does not give.
MemorySpace memory_space_from_name(std::string_view name);

}  // namespace tenure
