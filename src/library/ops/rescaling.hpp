#pragma once

#include <functional>
#include <optional>

#include "library/ops/support.hpp"

// Floating reductions whose steps could overflow or underflow although their result does not. Each reads its input in
// one pass, and where no step leaves the dtype's range it rounds as the plain reduction does. Inputs have 32 bits or
// more.

namespace tenure::ops {

/// Reduces or scans a tensor along the caller's axes.
using Fold = std::function<Tensor(ir::Reducer, const Tensor&)>;
/// Sums a tensor along the caller's axes.
using Total = std::function<Tensor(const Tensor&)>;

/// Whether a sum of this dtype's values, or of their squares, can leave the range of the dtype that it is computed in.
inline bool needs_rescaling(DType dtype) {
  return is_inexact(dtype) && float_layout(dtype).exponent_bits == float_layout(compute_dtype(dtype)).exponent_bits;
}

/// The product, or the running product, of real or complex `x`.
Tensor rescaled_product(const Tensor& x, const Fold& fold);

/// The mean of real `x`, where each sum has `count` terms.
Tensor rescaled_mean(const Tensor& x, std::int64_t count, const Total& total);

/// It stands for `sum * scale * scale`.
struct SumOfSquares {
  Tensor sum;
  Tensor scale;
};

/// The sum of `abs(x - centre) ** 2`, for real or complex `x`.
SumOfSquares rescaled_squares(const Tensor& x, const std::optional<Tensor>& centre, const Total& total);

}  // namespace tenure::ops
