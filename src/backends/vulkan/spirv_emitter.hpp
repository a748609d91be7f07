#pragma once

#include <span>
#include <string>

#include "backends/vulkan/abilities.hpp"
#include "compiler/ir/kernel.hpp"

// Takes a lowered kernel and a device's abilities, and returns a binary SPIR-V module.

namespace tenure::vulkan {

inline constexpr const char* entry_point = "main";

/// The kernel must have been lowered for `abilities.target()`. The module reads its arguments as `ArgumentLayout`
/// describes. Throws DeviceError if the kernel needs a feature that the device lacks.
std::string emit_spirv(const ir::Kernel& kernel, const Abilities& abilities);

/// Whether the module's pipeline must have full subgroups of the target's size.
bool uses_subgroups(std::span<const std::uint32_t> module);

}  // namespace tenure::vulkan
