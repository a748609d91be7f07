// Each is log1p of a sum of positive terms, so that nothing cancels where the result is near 0.

#include <cmath>
#include <limits>
#include <numbers>

#include "base/constants.hpp"
#include "compiler/math/float_parts.hpp"
#include "compiler/math/functions.hpp"

namespace tenure::math {

using tracing::Value;

namespace {

/// log1p(excess), for an excess that tends to `2 x` and is made from the square of `x`, which may have overflowed.
Value log_of_about_twice(const Value& x, const Value& excess) {
  const Value is_large = x > std::ldexp(1.0, FloatFormat(x.dtype()).precision);
  const Value logarithm = log1p(select(is_large, x, excess));
  return select(is_large, logarithm + std::numbers::ln2, logarithm);
}

}  // namespace

Value asinh(const Value& x) {
  const Value magnitude = fabs(x);
  const Value excess = magnitude + x * x / (1 + sqrt(multiply_add(x, x, 1)));
  return flip_sign(log_of_about_twice(magnitude, excess), x);
}

Value acosh(const Value& x) {
  const Value t = x - 1;
  return select(x < 1, not_a_number, log_of_about_twice(x, t + sqrt(multiply_add(t, t, t + t))));
}

Value atanh(const Value& x) {
  const Value magnitude = fabs(x);
  const Value twice = magnitude + magnitude;
  // This is 2 x / (1 - x), with the rounding errors kept out of the leading term.
  const Value excess = multiply_add(twice, magnitude / (1 - magnitude), twice);
  return select(magnitude > 1, not_a_number, flip_sign(log1p(excess) * 0.5, x));
}

}  // namespace tenure::math
