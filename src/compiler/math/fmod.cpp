#include <cmath>
#include <limits>

#include "compiler/math/float_parts.hpp"
#include "compiler/math/functions.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {

using tracing::Value;

namespace {

/// `dividend * 2^shift` modulo `divisor`, for integers of at most `precision` bits with `dividend < 2 * divisor`.
///
/// This is long division with digits that a floating product estimates, because vector units do not divide integers.
/// Digits are short enough that the estimate is off by one at most, even on a device whose division is loose. The true
/// difference is then small, so wrapping arithmetic gives it exactly.
Value shifted_remainder(const Value& dividend, const Value& shift, const Value& divisor, const FloatFormat& format) {
  const int digit_bits = format.precision - 5;
  const Value reciprocal = 1 / convert(divisor, format.dtype);
  const tracing::Variable remainder(dividend);
  const tracing::Variable shift_left(shift);
  tracing::until_settled(
      [&] { return any_lane((shift_left.get() > 0) | (remainder.get() >= divisor)); },
      [&] {
        const Value step = tracing::lesser(shift_left.get(), digit_bits);
        const Value factor = bitcast((step + format.bias) << format.fraction_bits, format.dtype);
        const Value before = remainder.get();
        const Value digit = convert(convert(before, format.dtype) * factor * reciprocal, format.integer);
        const Value rest = (before << step) - digit * divisor;
        remainder.set(select(rest < 0, rest + divisor, select(rest < divisor, rest, rest - divisor)));
        shift_left.set(shift_left.get() - step);
      });
  return remainder.get();
}

}  // namespace

Value fmod(const Value& x, const Value& y) {
  const FloatFormat format(x.dtype());
  const Value x_size = fabs(x);
  const Value y_size = fabs(y);
  const Value divides = (x_size >= y_size) & (x_size < std::numeric_limits<double>::infinity()) & (y_size > 0);
  const Decomposed dividend = decompose(x_size, 1);
  const Decomposed divisor = decompose(y_size, 1);

  const double unit = std::ldexp(1.0, -format.fraction_bits);
  const Value dividend_units = convert(dividend.significand * (1 / unit), format.integer);
  const Value divisor_units = convert(divisor.significand * (1 / unit), format.integer);
  const Value shift = select(divides, dividend.exponent - divisor.exponent, 0);
  const Value units = shifted_remainder(dividend_units, shift, divisor_units, format);

  // A remainder is always representable, so none of these products rounds.
  const Scale scale = power_of_two(divisor.exponent + 2 * format.bias, format);
  const Value size = convert(units, format.dtype) * unit * scale.first * scale.second;
  return select(divides, flip_sign(size, x), select(x_size < y_size, x, std::numeric_limits<double>::quiet_NaN()));
}

}  // namespace tenure::math
