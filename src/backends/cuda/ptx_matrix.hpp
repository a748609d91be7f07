#pragma once

#include "backends/cuda/ptx_memory.hpp"

// Takes an op of `ir::OpClass::Matrix`, and writes its PTX: `ldmatrix`, `mma`, `wgmma` or `cp.async`.

namespace tenure::cuda {

/// Returns the lanes of the result, if there is one.
std::vector<std::string> emit_matrix_op(PtxBody& body, PtxMemory& memory, const ir::Instruction& instruction);

}  // namespace tenure::cuda
