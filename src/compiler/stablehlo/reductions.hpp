#pragma once

#include "compiler/ir/graph.hpp"
#include "compiler/stablehlo/array.hpp"

// Emits reductions, scans, sorts and matrix products: each takes a node's operation and inputs, and returns its value.

namespace tenure::stablehlo {

Array emit_reduce(Builder& builder, const ir::Operation& operation, const Array& x);
/// The sum of Op::RescaledPair of `x`. The rescaled values are summed in a branch, which is taken only if a plain sum
/// overflows.
Array emit_sum_of_pairs(Builder& builder, const ir::Operation& operation, const Array& x);
Array emit_scan(Builder& builder, const ir::Operation& operation, const Array& x);
Value emit_sort(Builder& builder, const ir::Operation& operation, const Value& keys);
Array emit_matmul(Builder& builder, const ir::Operation& operation, const Array& a, const Array& b);

}  // namespace tenure::stablehlo
