#pragma once

#include <span>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// Takes an elementwise op, and returns the kernel IR that computes one element of its result. Whoever applies that to
// whole tensors gets the same edge cases as a fused kernel has.

namespace tenure::lowering {

/// Each part of each operand is loaded from an input memory of its own, in order. The result's parts are stored to one
/// output, in order too. Only plain types are left, and the functions are not expanded yet.
ir::Kernel element_kernel(ir::Op op, DType result, std::span<const DType> operands, const ir::Target& target);

/// The lowered kernel that applies the op to whole arrays, as one task of a CPU. Its arguments are the number of
/// elements, the result, and the operands. An operand whose bit is set in `uniform` has one element, which stands for
/// all.
ir::Kernel element_loop_kernel(ir::Op op, DType result, std::span<const DType> operands, unsigned uniform,
                               const ir::Target& target);

}  // namespace tenure::lowering
