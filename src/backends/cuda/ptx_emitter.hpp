#pragma once

#include <string>

#include "compiler/ir/kernel.hpp"

// Takes a lowered kernel, and returns PTX, which NVIDIA's driver compiles.

namespace tenure::cuda {

/// The function that the module defines. Its one parameter is the array of the kernel's argument words.
inline constexpr const char* kernel_symbol = "tenure_kernel";

/// The kernel must have been lowered for `target_for(architecture)`.
std::string emit_ptx(const ir::Kernel& kernel, int architecture);

}  // namespace tenure::cuda
