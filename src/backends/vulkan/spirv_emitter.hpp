#pragma once

#include <span>
#include <string>

#include "backends/vulkan/abilities.hpp"
#include "compiler/ir/kernel.hpp"

namespace tenure::vulkan {

inline constexpr const char* entry_point = "main";

/// A module for a kernel that was lowered for `abilities.target()`. Its arguments lie as `ArgumentLayout` says. Throws
/// DeviceError if the kernel needs what the device lacks.
std::string emit_spirv(const ir::Kernel& kernel, const Abilities& abilities);

/// Whether the module's pipeline must have full subgroups of the target's size.
bool uses_subgroups(std::span<const std::uint32_t> module);

}  // namespace tenure::vulkan
