#pragma once

#include "compiler/trace/value.hpp"

// The ops of OpClass::Composite: NumPy's meaning for every input, from primitives that are undefined for some.

namespace tenure::math {

/// Floats are truncated and clamped to an integer dtype's range; NaN becomes 0.
dsl::Value cast(const dsl::Value& x, DType dtype);
dsl::Value abs(const dsl::Value& x);
dsl::Value minimum(const dsl::Value& a, const dsl::Value& b);
dsl::Value maximum(const dsl::Value& a, const dsl::Value& b);
dsl::Value floor_divide(const dsl::Value& a, const dsl::Value& b);
dsl::Value remainder(const dsl::Value& a, const dsl::Value& b);
dsl::Value shift_left(const dsl::Value& x, const dsl::Value& count);
dsl::Value shift_right(const dsl::Value& x, const dsl::Value& count);
/// A negative exponent gives the real result, truncated; 0 for a base of 0.
dsl::Value integer_pow(const dsl::Value& base, const dsl::Value& exponent);
/// Halves go to the even neighbour.
dsl::Value round(const dsl::Value& x);
dsl::Value copy_sign(const dsl::Value& magnitude, const dsl::Value& sign);
dsl::Value next_after(const dsl::Value& x, const dsl::Value& towards);

}  // namespace tenure::math
