#pragma once

#include "compiler/trace/value.hpp"

// Expansions of the ops of OpClass::Composite. Each takes traced values and traces primitives that give NumPy's result
// for every input, including those for which the primitives alone are undefined.

namespace tenure::math {

/// Floats are truncated and clamped to an integer dtype's range; NaN becomes 0.
tracing::Value cast(const tracing::Value& x, DType dtype);
tracing::Value abs(const tracing::Value& x);
tracing::Value minimum(const tracing::Value& a, const tracing::Value& b);
tracing::Value maximum(const tracing::Value& a, const tracing::Value& b);
tracing::Value floor_divide(const tracing::Value& a, const tracing::Value& b);
tracing::Value remainder(const tracing::Value& a, const tracing::Value& b);
tracing::Value shift_left(const tracing::Value& x, const tracing::Value& count);
tracing::Value shift_right(const tracing::Value& x, const tracing::Value& count);
/// A negative exponent gives the real result, truncated; 0 for a base of 0.
tracing::Value integer_pow(const tracing::Value& base, const tracing::Value& exponent);
/// The greatest common divisor of unsigned integers.
tracing::Value gcd(const tracing::Value& a, const tracing::Value& b);
/// Rounds to the nearest integer, with ties to even.
tracing::Value round(const tracing::Value& x);
tracing::Value copy_sign(const tracing::Value& magnitude, const tracing::Value& sign);
tracing::Value next_after(const tracing::Value& x, const tracing::Value& towards);

/// See Op::ClampIndex and Op::BadIndex. The integers are signed.
tracing::Value clamp_index(const tracing::Value& index, const tracing::Value& extent);
tracing::Value bad_index(const tracing::Value& index, const tracing::Value& extent);

}  // namespace tenure::math
