#pragma once

#include "compiler/trace/value.hpp"

// Arithmetic on traced values that may be real or complex, so that each factorisation is written once for both.

namespace tenure::schedules::linalg {

using tracing::Value;

/// The limits of a real or complex dtype.
struct Precision {
  explicit Precision(DType dtype);

  /// The distance from 1 to the next number.
  double epsilon;
  /// Sums of squares above this have lost nothing to underflow.
  double safe_square;
  /// The exponent of the largest number.
  int max_exponent;
};

Value real_part(const Value& x);
Value conjugate(const Value& x);
/// The real `x` as `dtype`.
Value from_real(const Value& x, DType dtype);
/// `x` times a real number.
Value scaled(const Value& x, const Value& factor);
/// `x` over a real number.
Value divided(const Value& x, const Value& divisor);
/// `a / b`, which is exactly 1 if they are equal. No step overflows unless the result does.
Value quotient(const Value& a, const Value& b);
/// `sum + a * b` and `sum - a * b`.
Value add_product(const Value& sum, const Value& a, const Value& b);
Value subtract_product(const Value& sum, const Value& a, const Value& b);
/// `sum + |x|^2`, and `|x|^2`.
Value add_square(const Value& sum, const Value& x);
Value squared_modulus(const Value& x);
/// Whether `x` has an imaginary part whose square does not underflow. A literal for a real dtype.
Value is_imaginary(const Value& x);

/// The bits of the larger part's magnitude, as a signed integer. They order as the magnitudes do, with NaN last.
Value magnitude_bits(const Value& x);
/// The same for the sum of both parts' magnitudes, by which LAPACK chooses pivots.
Value pivot_bits(const Value& x);
/// For a result of `magnitude_bits`.
Value is_finite_magnitude(const Value& bits);

/// Two powers of two whose product is 1.
struct Scaling {
  Value factor;
  Value inverse;
};

/// The scaling that takes a result of `magnitude_bits` to about 2^exponent, as far as a normal factor can.
Scaling scaling_to(const Value& bits, int exponent);

}  // namespace tenure::schedules::linalg
