#include <cmath>
#include <numbers>

#include "compiler/math/exponential.hpp"
#include "compiler/math/functions.hpp"

namespace tenure::math {

using tracing::Value;

namespace {

/// erf(x), for |x| <= erf_series_limit, without its leading term x.
Value series_rest(const Value& x, const FloatFormat& format) { return x * polynomial(x * x, format.coefficients.erf); }

/// erfc(x), for x from erf_series_limit to where it underflows.
///
/// exp turns an absolute error into a relative one, so the square needs two words. In return, the polynomial and the
/// rounding of the reciprocal can join the exponent, where they cost next to no error.
Value upper_tail(const Value& x, const FloatFormat& format) {
  const DoubleWord square = exact_product(x, x);
  const DoubleWord denominator = exact_sum(x + x, 1);
  const Value q = divide_in_range(x - erfc_center, x + erfc_center);
  const DoubleWord exponent = exact_sum(-square.high, polynomial(q, format.coefficients.erfc));
  const Value reciprocal = divide_in_range(1, denominator.high);
  const DoubleWord almost_one = denominator * reciprocal;
  const Value low = (exponent.low - square.low) + ((1 - almost_one.high) - almost_one.low);
  return precise_exp({exponent.high, low}, format) * reciprocal;
}

}  // namespace

Value erf(const Value& x) {
  const FloatFormat format(x.dtype());
  const Value magnitude = fabs(x);
  const double limit = std::sqrt((format.precision + 1) * std::numbers::ln2);
  const Value past_series = tracing::lesser(limit, magnitude) - erf_series_limit;
  const Value elsewhere = 1 - exp(polynomial(past_series, format.coefficients.erf_tail));
  return select(magnitude < erf_series_limit, x + series_rest(x, format), flip_sign(elsewhere, x));
}

Value erfc(const Value& x) {
  const FloatFormat format(x.dtype());
  const Value magnitude = fabs(x);
  const Value tail = upper_tail(tracing::lesser(std::sqrt(saturation_limit(format)), magnitude), format);
  return select(magnitude < erf_series_limit, (1 - x) - series_rest(x, format), select(x < 0, 2 - tail, tail));
}

}  // namespace tenure::math
