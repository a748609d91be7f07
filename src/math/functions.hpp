#pragma once

#include "dsl/value.hpp"

// C's functions with their special cases, for `float32` and `float64` scalars and vectors. They trace primitives only,
// and stay within 4 ULP over their whole domain, with or without fused multiply-add. No lane affects another's result.

namespace tenure::math {

dsl::Value exp(const dsl::Value& x);
dsl::Value log(const dsl::Value& x);
dsl::Value sin(const dsl::Value& x);
dsl::Value cos(const dsl::Value& x);
dsl::Value tanh(const dsl::Value& x);
dsl::Value pow(const dsl::Value& x, const dsl::Value& y);
/// Exact.
dsl::Value fmod(const dsl::Value& x, const dsl::Value& y);

}  // namespace tenure::math
