#pragma once

#include "compiler/trace/value.hpp"

// C's functions with their special cases, for `float32` and `float64` scalars and vectors. They trace primitives only,
// and stay within 4 ULP over their whole domain, with or without fused multiply-add. No lane affects another's result.

namespace tenure::math {

tracing::Value exp(const tracing::Value& x);
tracing::Value log(const tracing::Value& x);
tracing::Value sin(const tracing::Value& x);
tracing::Value cos(const tracing::Value& x);
tracing::Value tanh(const tracing::Value& x);
tracing::Value expm1(const tracing::Value& x);
tracing::Value log1p(const tracing::Value& x);
tracing::Value log2(const tracing::Value& x);
tracing::Value log10(const tracing::Value& x);
tracing::Value tan(const tracing::Value& x);
tracing::Value sinh(const tracing::Value& x);
tracing::Value cosh(const tracing::Value& x);
tracing::Value asin(const tracing::Value& x);
tracing::Value acos(const tracing::Value& x);
tracing::Value atan(const tracing::Value& x);
tracing::Value asinh(const tracing::Value& x);
tracing::Value acosh(const tracing::Value& x);
tracing::Value atanh(const tracing::Value& x);
tracing::Value erf(const tracing::Value& x);
tracing::Value erfc(const tracing::Value& x);
tracing::Value atan2(const tracing::Value& y, const tracing::Value& x);
tracing::Value hypot(const tracing::Value& x, const tracing::Value& y);
tracing::Value pow(const tracing::Value& x, const tracing::Value& y);
/// log(exp(a) + exp(b)).
tracing::Value log_add_exp(const tracing::Value& a, const tracing::Value& b);
/// Exact.
tracing::Value fmod(const tracing::Value& x, const tracing::Value& y);

}  // namespace tenure::math
