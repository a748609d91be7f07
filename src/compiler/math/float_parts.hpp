#pragma once

#include <span>

#include "compiler/math/coefficients.hpp"
#include "compiler/trace/value.hpp"

// What the elementary functions share: the fields of a float, and polynomials.

namespace tenure::math {

/// The layout of a floating dtype.
struct FloatFormat {
  explicit FloatFormat(DType dtype);

  DType dtype;
  /// The signed integer dtype of the same width.
  DType integer;
  int width;
  /// The stored bits of the significand, and one more for its leading 1.
  int fraction_bits;
  int precision;
  int bias;
  const Coefficients& coefficients;
};

/// A float's bits as a signed integer.
tracing::Value bits_of(const tracing::Value& x);
/// `x`, negated in the lanes where the top bit of `source` is set. `source` is a float or an integer as wide as `x`.
tracing::Value flip_sign(const tracing::Value& x, const tracing::Value& source);

/// A rounded number, both as a float and as integer bits.
struct Rounded {
  tracing::Value value;
  /// The integer plus the offset that was asked for, in the low `fraction_bits - 1` bits. The rest is arbitrary.
  tracing::Value low_bits;
};

/// The integer nearest to `x * factor`, which must be less than 2^(fraction_bits - 2) in magnitude.
Rounded round_product(const tracing::Value& x, double factor, int offset);

/// `significand * 2^exponent`; the exponent is an integer.
struct Decomposed {
  tracing::Value significand;
  tracing::Value exponent;
};

/// For a positive finite `x`, which may be subnormal. The significand is in [lowest, 2 * lowest) for every `x`.
Decomposed decompose(const tracing::Value& x, double lowest);

/// Two normal powers of two, whose product need not be representable.
struct Scale {
  tracing::Value first;
  tracing::Value second;
};

/// The factors of 2^n, from an integer whose low bits hold `n + 2 * bias`. Multiplying a number near 1 by one and then
/// the other rounds once, also into the subnormals or to infinity.
Scale power_of_two(const tracing::Value& twice_biased, const FloatFormat& format);

/// `a / b`, for operands as `ir::division_in_range` describes them.
tracing::Value divide_in_range(const tracing::Value& a, const tracing::Value& b);

/// Horner's rule. There are two coefficients or more, and the constant one comes first.
tracing::Value polynomial(const tracing::Value& x, std::span<const double> coefficients);

}  // namespace tenure::math
