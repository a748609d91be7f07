// exp, log, and the functions that are built from their parts.

#include "compiler/math/exponential.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

#include "base/constants.hpp"
#include "compiler/math/functions.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {

using tracing::Value;

namespace {

/// exp(x) = exp(head + tail) * scale, where `head` is exact and `tail` is small.
struct ExpArgument {
  Value head;
  /// The tail is `-multiple * ln2[1]`.
  Value multiple;
  Scale scale;
};

ExpArgument reduce_by_ln2(const Value& x, const FloatFormat& format) {
  const double limit = saturation_limit(format);
  // In this order of operands a NaN passes through.
  const Value bounded = tracing::lesser(limit, tracing::greater(-limit, x));
  const Rounded multiple = round_product(bounded, std::numbers::log2e, 2 * format.bias);
  const Scale scale = power_of_two(multiple.low_bits, format);
  // A product that underflows is slow on many CPUs, and masked scores before a softmax are all far below the limit. A
  // factor of 0 gives the same result at full speed.
  const Value first = tracing::current_target().has_groups() ? scale.first : select(x < -limit, 0, scale.first);
  return {multiply_add(multiple.value, -format.coefficients.ln2[0], bounded), multiple.value, {first, scale.second}};
}

/// exp(x) = (1 + head + rest) * scale, where `head` is exact, so that the 1 can cancel without loss.
struct ExpTerms {
  Value head;
  Value rest;
  Scale scale;
};

ExpTerms exp_terms(const Value& x, const FloatFormat& format) {
  const ExpArgument argument = reduce_by_ln2(x, format);
  const Value tail = argument.multiple * -format.coefficients.ln2[1];
  const Value r = argument.head + tail;
  return {argument.head, multiply_add(r * r, polynomial(r, format.coefficients.expm1), tail), argument.scale};
}

/// `exp(x) * factor`, for a power of two. It is finite wherever the product is.
Value scaled_exp(const ExpTerms& terms, double factor) {
  return (1 + (terms.head + terms.rest)) * (terms.scale.first * factor) * terms.scale.second;
}

/// For a scale that does not overflow.
Value exp_minus_one(const ExpTerms& terms) {
  const Value scale = terms.scale.first * terms.scale.second;
  return multiply_add(scale, terms.rest, multiply_add(scale, terms.head, scale - 1));
}

/// Above this, exp(x) is so large that 1 and exp(-x) are negligible compared with it.
constexpr double dominance_limit = 40;

/// x = m * 2^k with m around 1, so that the two terms of log(m) + k log(2) never cancel.
Decomposed decompose_around_one(const Value& x) { return decompose(x, std::numbers::sqrt2 / 2); }

/// `logarithm` where `x` is positive and finite, and C's special cases elsewhere.
Value with_log_special_cases(const Value& x, const Value& logarithm) {
  return select(x > 0, select(x < infinity, logarithm, x),
                select(x == 0, tracing::constant(x.dtype(), -infinity), not_a_number));
}

/// The logarithm, with about as many extra bits of precision as the exponent has. pow needs them: exp turns an absolute
/// error into a relative one, and the argument that pow gives it can be as large as the exponent bias.
DoubleWord precise_log(const Value& x, const FloatFormat& format) {
  const Coefficients& coefficients = format.coefficients;
  const auto [m, exponent] = decompose_around_one(x);
  const Value k = convert(exponent, format.dtype);

  // s + s_low = (m - 1) / (m + 1). The remainder also corrects a device's inexact division.
  const Value numerator = m - 1;
  const DoubleWord denominator = exact_sum(1, m);
  const Value reciprocal = divide_in_range(1, denominator.high);
  const Value s = numerator * reciprocal;
  const DoubleWord recovered = denominator * s;
  const Value s_low = ((numerator - recovered.high) - recovered.low) * reciprocal;

  const DoubleWord square = exact_product(s, s);
  const Value z = square.high;
  const Value series = multiply_add(z, polynomial(z, coefficients.precise_log), coefficients.two_thirds[1]);
  const DoubleWord cube = square * s;
  const DoubleWord higher_terms = cube * exact_sum(coefficients.two_thirds[0], series);
  // s_low enters through the derivative, 2 / (1 - z).
  const Value slope = multiply_add(multiply_add(z, 2, 2), z, 2);

  const DoubleWord leading = exact_sum(k * coefficients.ln2[0], s + s);
  const DoubleWord sum = exact_sum(leading.high, higher_terms.high);
  const Value low = multiply_add(s_low, slope, higher_terms.low) + (leading.low + sum.low);
  const DoubleWord result = exact_sum(sum.high, multiply_add(k, coefficients.ln2[1], low));
  return {with_log_special_cases(x, result.high), result.low};
}

/// `log(x) + addend`, for an addend of at most one ULP of 1.
Value corrected_log(const Value& x, const std::optional<Value>& addend) {
  const FloatFormat format(x.dtype());
  const Coefficients& coefficients = format.coefficients;
  const auto [m, exponent] = decompose_around_one(x);
  const Value k = convert(exponent, format.dtype);
  const Value f = m - 1;
  const Value s = divide_in_range(f, m + 1);
  const Value z = s * s;
  // Since 2 s = f - s f, the series can start from the exact f, and the error of s reaches only a small correction.
  const Value factor = multiply_add(z, polynomial(z, coefficients.log), -f);
  const Value low = addend ? multiply_add(k, coefficients.ln2[1], *addend) : k * coefficients.ln2[1];
  return with_log_special_cases(x, multiply_add(k, coefficients.ln2[0], f + multiply_add(s, factor, low)));
}

/// `log(x)` times a factor of two parts. It is rounded once, so that a power of the base gives its exponent exactly.
Value scaled_log(const Value& x, std::span<const double> factor) {
  const DoubleWord product = precise_log(x, FloatFormat(x.dtype())) * constant_pair(x.dtype(), factor[0], factor[1]);
  return with_log_special_cases(x, product.high + product.low);
}

}  // namespace

double saturation_limit(const FloatFormat& format) { return (format.bias + format.precision + 1) * std::numbers::ln2; }

Value precise_exp(const DoubleWord& x, const FloatFormat& format) {
  const Coefficients& coefficients = format.coefficients;
  const ExpArgument argument = reduce_by_ln2(x.high, format);
  // Where the result saturates, the low word may be huge or NaN.
  const Value low = select(fabs(x.high) < saturation_limit(format), x.low, 0);
  // If the head is the smaller, both are too small for the error of this sum to matter.
  const DoubleWord r = exact_sum(argument.head, multiply_add(argument.multiple, -coefficients.ln2[1], low));
  const DoubleWord linear = exact_sum(1, r.high);
  const Value small_terms = multiply_add(r.low, linear.high, linear.low);
  const Value rest = multiply_add(r.high * r.high, polynomial(r.high, coefficients.exp), small_terms);
  return (linear.high + rest) * argument.scale.first * argument.scale.second;
}

Value exp(const Value& x) {
  const FloatFormat format(x.dtype());
  const ExpArgument argument = reduce_by_ln2(x, format);
  const Value r = multiply_add(argument.multiple, -format.coefficients.ln2[1], argument.head);
  const Value slope = multiply_add(polynomial(r, format.coefficients.exp), r, 1);
  return multiply_add(slope, r, 1) * argument.scale.first * argument.scale.second;
}

Value expm1(const Value& x) {
  // Clamp where the result is already -1, so that the scale does not become subnormal, which is slow.
  const ExpTerms terms = exp_terms(tracing::greater(-dominance_limit, x), FloatFormat(x.dtype()));
  return select(x > dominance_limit, scaled_exp(terms, 1), select(x == 0, x, exp_minus_one(terms)));
}

Value log(const Value& x) { return corrected_log(x, std::nullopt); }

Value log1p(const Value& x) {
  const DoubleWord sum = exact_sum(tracing::greater(1, x), tracing::lesser(1, x));
  return select(x == 0, x, corrected_log(sum.high, sum.low / sum.high));
}

Value log2(const Value& x) { return scaled_log(x, FloatFormat(x.dtype()).coefficients.log2_e); }
Value log10(const Value& x) { return scaled_log(x, FloatFormat(x.dtype()).coefficients.log10_e); }

Value sinh(const Value& x) {
  const Value magnitude = fabs(x);
  const ExpTerms terms = exp_terms(magnitude, FloatFormat(x.dtype()));
  // With t = exp(x) - 1, the difference exp(x) - exp(-x) is a sum of two positive terms.
  const Value t = exp_minus_one(terms);
  return flip_sign(select(magnitude > dominance_limit, scaled_exp(terms, 0.5), (t + t / (t + 1)) * 0.5), x);
}

Value cosh(const Value& x) {
  const Value half = scaled_exp(exp_terms(fabs(x), FloatFormat(x.dtype())), 0.5);
  return half + 0.25 / half;
}

Value tanh(const Value& x) {
  const Value magnitude = fabs(x);
  const Value z = x * x;
  const Value series = polynomial(z, FloatFormat(x.dtype()).coefficients.tanh);
  const Value near_zero = multiply_add(magnitude * z, series, magnitude);
  // Past the series' limit the quotient is under 1/2, so the difference does not cancel. The bound, where the result
  // has long been 1, keeps the quotient from becoming subnormal, which is slow.
  const Value elsewhere = 1 - divide_in_range(2, exp(tracing::lesser(64, magnitude + magnitude)) + 1);
  return flip_sign(select(magnitude < tanh_series_limit, near_zero, elsewhere), x);
}

Value pow(const Value& x, const Value& y) {
  const FloatFormat format(x.dtype());
  const Value base = fabs(x);
  const Value magnitude = precise_exp(precise_log(base, format) * y, format);

  // Infinities count as even integers, as C wants.
  const Value is_whole = trunc(y) == y;
  const Value half = y * 0.5;
  const Value is_odd = is_whole & (trunc(half) != half);
  const Value power = select(is_odd, flip_sign(magnitude, x), magnitude);
  const Value is_complex = (x < 0) & (base < infinity) & ~is_whole;
  // These are the cases where the product above is 0 times infinity or NaN.
  const Value is_one = (y == 0) | (x == 1) | ((x == -1) & (fabs(y) == infinity));
  return select(is_one, 1, select(is_complex, not_a_number, power));
}

}  // namespace tenure::math
