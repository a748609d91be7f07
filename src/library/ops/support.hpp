#pragma once

#include "library/core/scalars.hpp"
#include "library/core/tensor_nodes.hpp"
#include "tenure/manipulation.hpp"

// What the families of operations share.

namespace tenure {
namespace ops {

using namespace core;
using ir::position_dtype;

/// `astype` that keeps the shape, or else throws TypeError.
Tensor promoted(std::string_view operation, const Tensor& x, DType dtype);
/// Throws TypeError for a field, where the operation would need an order or real numbers.
void refuse_field(std::string_view operation, const Tensor& x);
/// The same for complex numbers too.
void refuse_unordered(std::string_view operation, const Tensor& x);
/// Throws ValueError unless `x` has so many axes, or at least so many.
void require_rank(std::string_view operation, const Tensor& x, int rank);
void require_min_rank(std::string_view operation, const Tensor& x, int rank);
/// Throws ValueError unless every position that a user's layout gives is from 0 to below `size`.
void check_within(std::string_view operation, const Shape& shape, const ir::Layout& layout, std::int64_t size);
/// `x` if it is floating or complex, else `x` as `float64`.
Tensor as_inexact(std::string_view operation, const Tensor& x);
/// `x` in the dtype that it is computed in: `float32` for a narrower float.
Tensor as_computed(const Tensor& x);
/// 0 to `count - 1`, on the device of `beside`.
inline Tensor count_up(std::int64_t count, const Tensor& beside) { return iota({count}, context_of(beside)); }
/// The floating dtype that functions such as `sqrt` give for `dtype`. A field stays, for them to refuse.
DType floating_dtype(DType dtype);

/// The same bits as another real dtype of that size.
inline Tensor reinterpreted(const Tensor& x, DType dtype) {
  return elementwise(ir::Op::Bitcast, dtype, x.shape(), {node_of(x)});
}

/// Evaluates `x` into memory that nothing changes, for a tensor that determines both a size and addresses.
inline Tensor materialized(std::string_view operation, const Tensor& x) {
  const Tensor packed = snapshot_if_shared(contiguous(x));
  engine::hold_streamed(operation, {&node_of(packed), 1});
  engine::evaluate({&node_of(packed), 1});
  return packed;
}

}  // namespace ops

/// Joins two real parts. Unlike `real + imag * 1j` it keeps infinities and the signs of zeros.
Tensor complex_from_parts(const Operand& real, const Operand& imag);

}  // namespace tenure
