#pragma once

#include "backends/cuda/ptx_body.hpp"

// Takes a division of integers, and writes its PTX. The GPU has no such instruction, and the driver's compiler calls
// its general routine even for a constant divisor, so the cheaper cases are picked out here.

namespace tenure::cuda {

/// Returns the operand that holds the quotient.
std::string emit_integer_division(PtxBody& body, const ir::Instruction& division);

}  // namespace tenure::cuda
