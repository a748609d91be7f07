#pragma once

#include "math/complex.hpp"

// Products whose partial results must neither overflow nor underflow. A *scaled number* is a complex value (s, k) that
// stands for the real number s * 2^(k * scale_bits). Its significand s is within 2^±(scale_bits / 2), or is 0, infinite
// or NaN. Scaling by a power of two is exact, so these products round as plain ones do.

namespace tenure::math {

/// Half the exponent range of `float32` or `float64`.
constexpr int scale_bits(DType dtype) { return dtype == float32 ? 64 : 512; }

/// Op::ScaledMul: the product of two scaled numbers. A significand that is out of its bounds comes one step closer.
Complex scaled_product(const Complex& a, const Complex& b);
/// Op::SignificandMul: the product of two complex numbers, scaled in the same way. The count of steps is dropped.
Complex significand_product(const Complex& a, const Complex& b);

}  // namespace tenure::math
