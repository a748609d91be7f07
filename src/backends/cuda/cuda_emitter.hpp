#pragma once

#include <string>

#include "compiler/ir/kernel.hpp"

// Takes a lowered kernel, and returns CUDA C++ source.

namespace tenure::cuda {

/// The function that the source defines. Its one parameter is a structure of the kernel's argument words.
inline constexpr const char* kernel_symbol = "tenure_kernel";

/// CUDA C++, with no headers, for a kernel that was lowered for a target without vector arithmetic.
std::string emit_cuda(const ir::Kernel& kernel);

}  // namespace tenure::cuda
