#pragma once

#include "compiler/trace/value.hpp"

// Expansions of the ops of OpClass::Composite. Each takes traced values and traces primitives that give NumPy's result
// for every input, including those for which the primitives alone are undefined.

namespace tenure::math {

/// Floats are truncated and clamped to an integer dtype's range; NaN becomes 0.
trace::Value cast(const trace::Value& x, DType dtype);
trace::Value abs(const trace::Value& x);
trace::Value minimum(const trace::Value& a, const trace::Value& b);
trace::Value maximum(const trace::Value& a, const trace::Value& b);
trace::Value floor_divide(const trace::Value& a, const trace::Value& b);
trace::Value remainder(const trace::Value& a, const trace::Value& b);
trace::Value shift_left(const trace::Value& x, const trace::Value& count);
trace::Value shift_right(const trace::Value& x, const trace::Value& count);
/// A negative exponent gives the real result, truncated; 0 for a base of 0.
trace::Value integer_pow(const trace::Value& base, const trace::Value& exponent);
/// Rounds to the nearest integer, with ties to even.
trace::Value round(const trace::Value& x);
trace::Value copy_sign(const trace::Value& magnitude, const trace::Value& sign);
trace::Value next_after(const trace::Value& x, const trace::Value& towards);

/// See Op::ClampIndex and Op::BadIndex. The integers are signed.
trace::Value clamp_index(const trace::Value& index, const trace::Value& extent);
trace::Value bad_index(const trace::Value& index, const trace::Value& extent);

}  // namespace tenure::math
