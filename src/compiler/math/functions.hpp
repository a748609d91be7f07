#pragma once

#include "compiler/trace/value.hpp"

// C's functions with their special cases, for `float32` and `float64` scalars and vectors. They trace primitives only,
// and stay within 4 ULP over their whole domain, with or without fused multiply-add. No lane affects another's result.

namespace tenure::math {

dsl::Value exp(const dsl::Value& x);
dsl::Value log(const dsl::Value& x);
dsl::Value sin(const dsl::Value& x);
dsl::Value cos(const dsl::Value& x);
dsl::Value tanh(const dsl::Value& x);
dsl::Value expm1(const dsl::Value& x);
dsl::Value log1p(const dsl::Value& x);
dsl::Value log2(const dsl::Value& x);
dsl::Value log10(const dsl::Value& x);
dsl::Value tan(const dsl::Value& x);
dsl::Value sinh(const dsl::Value& x);
dsl::Value cosh(const dsl::Value& x);
dsl::Value asin(const dsl::Value& x);
dsl::Value acos(const dsl::Value& x);
dsl::Value atan(const dsl::Value& x);
dsl::Value asinh(const dsl::Value& x);
dsl::Value acosh(const dsl::Value& x);
dsl::Value atanh(const dsl::Value& x);
dsl::Value erf(const dsl::Value& x);
dsl::Value erfc(const dsl::Value& x);
dsl::Value atan2(const dsl::Value& y, const dsl::Value& x);
dsl::Value hypot(const dsl::Value& x, const dsl::Value& y);
dsl::Value pow(const dsl::Value& x, const dsl::Value& y);
/// log(exp(a) + exp(b)).
dsl::Value log_add_exp(const dsl::Value& a, const dsl::Value& b);
/// Exact.
dsl::Value fmod(const dsl::Value& x, const dsl::Value& y);

}  // namespace tenure::math
