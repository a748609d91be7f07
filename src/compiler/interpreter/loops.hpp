#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "compiler/ir/op.hpp"

// The kernel IR's primitives as loops over arrays, compiled with Tenure itself. Each rounds as a generated kernel does.

namespace tenure::interpreter {

using LoopOperands = std::array<const void*, 3>;

/// Computes `count` packed elements. Operand `k` is one element for all if bit `k` of `uniform` is set, and otherwise
/// packed; at least one is packed. The result may be an operand's memory if their elements have the same size. A bool
/// is a byte that holds 0 or 1.
using Loop = void (*)(void* result, const LoopOperands& operands, std::size_t count, unsigned uniform);

/// `operand` is the dtype of the last operand. Null if the result has the operand's bytes, as after a bitcast.
Loop find_loop(ir::Op op, DType result, DType operand);

/// Adds `line_count` packed lines of `width` floats to `sums`, one line after another.
void add_lines(DType dtype, void* sums, const void* lines, std::int64_t line_count, std::int64_t width);

/// The packed product of packed matrices of `float32` or `float64`, (m, k) and (k, n). Products are added in order, in
/// runs of `run_length`, and with one rounding if `uses_fma`.
void multiply_matrices(DType dtype, void* result, const void* a, const void* b, std::array<std::int64_t, 3> m_k_n,
                       std::int64_t run_length, bool uses_fma);

}  // namespace tenure::interpreter
