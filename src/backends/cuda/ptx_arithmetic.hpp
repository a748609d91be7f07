#pragma once

#include "backends/cuda/ptx_body.hpp"

// Takes an elementwise instruction on scalars, and writes its PTX.

namespace tenure::cuda {

/// Returns the operand that holds the result. Floating instructions name their rounding, which forbids the driver to
/// contract them, and keep subnormals.
std::string emit_arithmetic(PtxBody& body, const ir::Instruction& instruction);

}  // namespace tenure::cuda
