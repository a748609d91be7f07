#pragma once

#include "compiler/math/complex.hpp"

// Reductions whose partial results must neither overflow nor underflow. A complex value serves as a pair of reals, so
// that every schedule and back end can carry them. Scaling by a power of two is exact, so they round as plain ones do.

namespace tenure::math {

/// A *scaled number* is a pair (s, k) that stands for s * 2^(k * scale_bits). Its significand s is within
/// 2^±(scale_bits / 2), or is 0, infinite or NaN. This is half the exponent range of `float32` or `float64`.
constexpr int scale_bits(DType dtype) { return dtype == float32 ? 64 : 512; }

/// Op::ScaledMul: the product of two scaled numbers. A significand that is out of its bounds comes one step closer.
Complex scaled_product(const Complex& a, const Complex& b);
/// Op::SignificandMul: the product of two complex numbers, scaled in the same way. The count of steps is dropped.
Complex significand_product(const Complex& a, const Complex& b);

/// Op::RescaledPair: `x`, and a twin that is scaled down so far that no sum of twins overflows.
Complex rescaled_pair(const trace::Value& x);
/// Op::MeanOfPairs: the mean, as a real part, from the sum of `count` twins. The scaled sum counts only if it has to.
Complex mean_of_pairs(const trace::Value& count, const Complex& sums);

/// The powers of two by which differences are rescaled before they are squared.
struct SquareScales {
  /// Below this sum of plain squares, those that underflowed may matter.
  double least_sum;
  /// It makes the square of the smallest subnormal number normal.
  double up;
  /// It leaves room for 2^49 squares of the largest difference.
  double down;
};

constexpr SquareScales square_scales(DType dtype) {
  return dtype == float32 ? SquareScales{0x1p-60, 0x1p86, 0x1p-90} : SquareScales{0x1p-600, 0x1p563, 0x1p-540};
}

/// Op::RescaledSquares: the square of `x - centre` after scaling down, and after scaling up.
Complex rescaled_squares(const trace::Value& x, const trace::Value& centre);

}  // namespace tenure::math
