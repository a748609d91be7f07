#include "compiler/math/float_parts.hpp"
#include "compiler/math/functions.hpp"

namespace tenure::math {

using tracing::Value;

namespace {

/// asin(leading) = leading + rest. For |x| <= 1/2 `leading` is |x|. Beyond, where the series would converge slowly, it
/// is the sine of half the angle that is left to pi / 2.
struct ArcSine {
  Value is_direct;
  Value leading;
  Value rest;
};

ArcSine reduced_arc_sine(const Value& x, const FloatFormat& format) {
  const Value magnitude = fabs(x);
  const Value is_direct = magnitude <= 0.5;
  const Value z = select(is_direct, x * x, (1 - magnitude) * 0.5);
  const Value leading = select(is_direct, magnitude, sqrt(z));
  return {is_direct, leading, leading * z * polynomial(z, format.coefficients.asin)};
}

/// pi / 2 - (leading + rest). The large terms are subtracted first, because where they cancel their difference is
/// exact.
Value complement(const Value& leading, const Value& rest, const FloatFormat& format) {
  return (format.coefficients.half_pi[0] - leading) - (rest - format.coefficients.half_pi[1]);
}

/// An angle of `eighths * pi / 4 + rest`.
struct Direction {
  Value eighths;
  Value rest;

  /// Where `applies` is true, replaces the angle by `total * pi / 4` minus the angle.
  Direction mirrored(const Value& applies, int total) const {
    return {select(applies, total - eighths, eighths), select(applies, -rest, rest)};
  }
};

/// The direction of a slope from 0 to 1.
Direction direction_of(const Value& slope, const FloatFormat& format) {
  const Value is_near_diagonal = slope > atan_series_limit;
  const Value t = select(is_near_diagonal, (slope - 1) / (slope + 1), slope);
  const Value z = t * t;
  return {convert(is_near_diagonal, format.dtype), multiply_add(t * z, polynomial(z, format.coefficients.atan), t)};
}

Value radians(const Direction& direction, const FloatFormat& format) {
  // The first part is short, so that three times it is exact too.
  const std::span<const double> parts = format.coefficients.short_half_pi;
  const Value small_terms = multiply_add(direction.eighths, (parts[1] + parts[2]) / 2, direction.rest);
  return multiply_add(direction.eighths, parts[0] / 2, small_terms);
}

}  // namespace

Value asin(const Value& x) {
  const FloatFormat format(x.dtype());
  const auto [is_direct, leading, rest] = reduced_arc_sine(x, format);
  return flip_sign(select(is_direct, leading + rest, complement(leading * 2, rest * 2, format)), x);
}

Value acos(const Value& x) {
  const FloatFormat format(x.dtype());
  const auto [is_direct, leading, rest] = reduced_arc_sine(x, format);
  const Value half_angle = select(x > 0, leading + rest, complement(leading, rest, format));
  return select(is_direct, complement(flip_sign(leading, x), flip_sign(rest, x), format), half_angle * 2);
}

Value atan(const Value& x) {
  const FloatFormat format(x.dtype());
  const Value magnitude = fabs(x);
  const Value is_steep = magnitude > 1;
  const Direction direction = direction_of(select(is_steep, 1 / magnitude, magnitude), format);
  return flip_sign(radians(direction.mirrored(is_steep, 2), format), x);
}

Value atan2(const Value& y, const Value& x) {
  const FloatFormat format(x.dtype());
  const Value rise = fabs(y);
  const Value run = fabs(x);
  const Value is_steep = rise > run;
  const Value ratio = select(is_steep, run, rise) / select(is_steep, rise, run);
  // In C, atan2 of two zeros is an angle on the x axis, and of two infinities an angle on a diagonal.
  const Value slope = select(rise == run, convert(run != 0, format.dtype), ratio);
  const Direction direction = direction_of(slope, format).mirrored(is_steep, 2).mirrored(bits_of(x) < 0, 4);
  return flip_sign(radians(direction, format), y);
}

}  // namespace tenure::math
