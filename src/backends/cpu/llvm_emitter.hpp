#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// Takes a lowered kernel, and returns LLVM IR as text.

namespace tenure::cpu {

/// The function that the emitted module defines. `scratch` holds the shared arrays.
using KernelFunction = void (*)(const std::uint64_t* arguments, std::int64_t group, std::byte* scratch);
inline constexpr const char* kernel_symbol = "kernel";

/// The size that `scratch` must have. It must start on a multiple of 64.
std::size_t scratch_bytes(const ir::Kernel& kernel);

/// Returns LLVM IR as text for LLVM 15 and later. The kernel must be lowered, with one item in a group.
std::string emit_llvm(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::cpu
