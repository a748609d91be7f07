#pragma once

#include "base/shape.hpp"
#include "tenure/tensor.hpp"

// The one function behind `matmul`, `tensordot` and `einsum`. It chooses how a sum of products is computed, from the
// operands' shapes and strides alone, so that a result's bits never depend on what is done with it.

namespace tenure::ops {

/// The sum of `a * b` over `axes`, as `dtype`. The operands have the axes of an `ir::NodeKind::Contraction`, and dtypes
/// that promote to `dtype`.
Tensor contract(const Tensor& a, const Tensor& b, AxisMask axes, DType dtype);

/// The same for operands of the shapes (batch..., rows..., depth...) and (batch..., depth..., columns...).
Tensor contract_trailing(const Tensor& a, const Tensor& b, int batch_axes, int depth_axes, DType dtype);

}  // namespace tenure::ops
