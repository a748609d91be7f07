#pragma once

#include <cstdint>
#include <optional>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

struct MatmulOptions {
  /// The operands are converted to this dtype first, and the result has it.
  std::optional<DType> dtype = std::nullopt;
};

/// NumPy's `a @ b`: vectors, matrices, and batches of matrices that broadcast.
Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

/// Sums the products over the last `axes` axes of `a` and the first of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, std::int64_t axes = 2);
/// The same over these pairs of axes.
Tensor tensordot(const Tensor& a, const Tensor& b, const Shape& a_axes, const Shape& b_axes);

struct VecdotOptions {
  std::int64_t axis = -1;
};

/// `sum(conj(a) * b)` along one axis; the others broadcast.
Tensor vecdot(const Tensor& a, const Tensor& b, const VecdotOptions& options = {});

/// The sum of products over the last axis of `a` and the last but one of `b`, or its only one. A tensor of rank 0 just
/// multiplies.
Tensor dot(const Tensor& a, const Tensor& b);
/// The matrix of all products of an element of `a` and one of `b`.
Tensor outer(const Tensor& a, const Tensor& b);

}  // namespace tenure
#pragma GCC visibility pop
