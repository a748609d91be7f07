#pragma once

#include "compiler/math/complex.hpp"

// Arithmetic for reductions whose partial results must neither overflow nor underflow. Pairs of reals are packed as
// complex values, so that every schedule and back end can carry them. Scaling by a power of two is exact, so these
// reductions round like plain ones.

namespace tenure::math {

/// A *scaled number* is a pair (s, k) that stands for s * 2^(k * scale_bits). Its significand s is within
/// 2^±(scale_bits / 2), or is 0, infinite or NaN. This is half the exponent range of `float32` or `float64`.
constexpr int scale_bits(DType dtype) { return dtype == float32 ? 64 : 512; }

/// Op::ScaledMul: the product of two scaled numbers. If the significand leaves its range, it is scaled back by one
/// step.
Complex scaled_product(const Complex& a, const Complex& b);
/// Op::SignificandMul: the product of two complex numbers, scaled in the same way. The count of steps is dropped.
Complex significand_product(const Complex& a, const Complex& b);

/// Op::RescaledPair: a *rescaled pair*, which holds `x` and a copy scaled down so far that no sum of such copies
/// overflows. Summing pairs carries a plain sum and a rescaled sum together.
Complex rescaled_pair(const tracing::Value& x);
/// Op::MeanOfPairs: the mean, in the real part, from the sum of `count` rescaled pairs. The rescaled sum is used only
/// if the plain sum is not finite.
Complex mean_of_pairs(const tracing::Value& count, const Complex& sums);

/// The powers of two by which differences are rescaled before they are squared.
struct SquareScales {
  /// Below this sum of plain squares, those that underflowed may matter.
  double least_sum;
  /// Scales up, far enough that the square of the smallest subnormal number is normal.
  double up;
  /// Scales down, far enough that 2^49 squares of the largest difference can be summed.
  double down;
};

constexpr SquareScales square_scales(DType dtype) {
  return dtype == float32 ? SquareScales{0x1p-60, 0x1p86, 0x1p-90} : SquareScales{0x1p-600, 0x1p563, 0x1p-540};
}

/// Op::RescaledSquares: the square of `x - centre` after scaling down, and after scaling up.
Complex rescaled_squares(const tracing::Value& x, const tracing::Value& centre);

}  // namespace tenure::math
