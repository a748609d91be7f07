#pragma once

#include "compiler/trace/value.hpp"

// C's functions with their special cases, for `float32` and `float64` scalars and vectors. They trace primitives only,
// and stay within 4 ULP over their whole domain, with or without fused multiply-add. No lane affects another's result.

namespace tenure::math {

trace::Value exp(const trace::Value& x);
trace::Value log(const trace::Value& x);
trace::Value sin(const trace::Value& x);
trace::Value cos(const trace::Value& x);
trace::Value tanh(const trace::Value& x);
trace::Value expm1(const trace::Value& x);
trace::Value log1p(const trace::Value& x);
trace::Value log2(const trace::Value& x);
trace::Value log10(const trace::Value& x);
trace::Value tan(const trace::Value& x);
trace::Value sinh(const trace::Value& x);
trace::Value cosh(const trace::Value& x);
trace::Value asin(const trace::Value& x);
trace::Value acos(const trace::Value& x);
trace::Value atan(const trace::Value& x);
trace::Value asinh(const trace::Value& x);
trace::Value acosh(const trace::Value& x);
trace::Value atanh(const trace::Value& x);
trace::Value erf(const trace::Value& x);
trace::Value erfc(const trace::Value& x);
trace::Value atan2(const trace::Value& y, const trace::Value& x);
trace::Value hypot(const trace::Value& x, const trace::Value& y);
trace::Value pow(const trace::Value& x, const trace::Value& y);
/// log(exp(a) + exp(b)).
trace::Value log_add_exp(const trace::Value& a, const trace::Value& b);
/// Exact.
trace::Value fmod(const trace::Value& x, const trace::Value& y);

}  // namespace tenure::math
