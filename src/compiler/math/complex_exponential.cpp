// The complex exponential and the hyperbolic functions.

#include <cmath>
#include <numbers>

#include "compiler/math/complex_functions.hpp"
#include "compiler/math/float_parts.hpp"

namespace tenure::math::complex {

using ir::Op;
using tracing::Value;

namespace {

/// Splits `exp(x)` into `exp(rest) * first * second`, none of which overflows, because its product with a small sine
/// may be finite even if `exp(x)` is not. Where a factor is not 1, `rest` is so large that the same split holds for
/// sinh and cosh.
struct Growth {
  explicit Growth(const Value& x) {
    const DType dtype = x.dtype();
    // Whole numbers, so that the subtractions are exact.
    const double limit = std::floor(FloatFormat(dtype).bias * std::numbers::ln2);
    const double step = limit - 20;
    const Value once = x > limit;
    const Value twice = x > limit + step;
    first = select(once, std::exp(step), tracing::constant(dtype, 1));
    second = select(twice, std::exp(step), tracing::constant(dtype, 1));
    // Clamping is harmless: at the limit, the product overflows even with the smallest sine.
    rest = tracing::lesser(limit, select(twice, x - 2 * step, select(once, x - step, x)));
  }

  /// Computes `wave * f(x)` from `f(rest)`, where `wave` is a sine or a cosine.
  Value times(const Value& wave, const Value& of_rest) const { return wave * first * second * of_rest; }

  Value rest;
  Value first;
  Value second;
};

/// `{even(x) * cos(y), odd(x) * sin(y)}` is cosh, and with the two exchanged it is sinh.
struct Hyperbolic {
  explicit Hyperbolic(const Complex& z)
      : growth(fabs(z.real)),
        even(call(Op::Cosh, growth.rest)),
        odd(call(Op::Sinh, with_sign(growth.rest, z.real))),
        cosine(call(Op::Cos, z.imag)),
        sine(call(Op::Sin, z.imag)),
        has_no_angle(~is_finite(z.imag)) {}

  Growth growth;
  Value even;
  Value odd;
  Value cosine;
  Value sine;
  Value has_no_angle;
};

}  // namespace

Complex exp(const Complex& z) {
  const auto& [x, y] = z;
  const Growth growth(x);
  const Value magnitude = call(Op::Exp, growth.rest);
  const Complex result{growth.times(call(Op::Cos, y), magnitude),
                       select(y == 0, y, growth.times(call(Op::Sin, y), magnitude))};
  // With an infinite real part the result is zero or infinite, even if the angle is not finite.
  return choose(is_infinite(x) & ~is_finite(y), choose(x < 0, {0, 0}, {x, y * 0}), result);
}

Complex expm1(const Complex& z) {
  const Complex whole = exp(z);
  const Value cosine = call(Op::Cos, z.imag);
  const Value sine = call(Op::Sin, z.imag);
  const Value cosine_less_one = select(cosine > 0, 0 - sine * sine / (1 + cosine), cosine - 1);
  const Value near_zero = multiply_add(call(Op::Expm1, z.real), cosine, cosine_less_one);
  return {select(fabs(z.real) < 1, near_zero, whole.real - 1), whole.imag};
}

Complex sinh(const Complex& z) {
  const auto& [x, y] = z;
  const Hyperbolic terms(z);
  return {select(terms.has_no_angle & ((x == 0) | is_infinite(x)), x, terms.growth.times(terms.cosine, terms.odd)),
          select(y == 0, y, terms.growth.times(terms.sine, terms.even))};
}

Complex cosh(const Complex& z) {
  const auto& [x, y] = z;
  const Hyperbolic terms(z);
  const Value is_zero_times_nan = (terms.has_no_angle & (x == 0)) | (is_nan(x) & (y == 0));
  return {select(terms.has_no_angle & is_infinite(x), infinity, terms.growth.times(terms.cosine, terms.even)),
          select(is_zero_times_nan, 0, terms.growth.times(terms.sine, terms.odd))};
}

// Kahan's formula, in which every sum has positive terms, so that nothing cancels near the poles.
Complex tanh(const Complex& z) {
  const auto& [x, y] = z;
  const Value tangent = call(Op::Tan, y);
  const Value secant_squared = multiply_add(tangent, tangent, 1);
  const Value odd = call(Op::Sinh, x);
  const Value even = tracing::sqrt(multiply_add(odd, odd, 1));
  const Value denominator = multiply_add(secant_squared * odd, odd, 1);
  const Complex near{secant_squared * even * odd / denominator, tangent / denominator};

  // For large |x|, exp(-2 |x|) is negligible compared with 1, and the square of sinh may overflow.
  const Value is_far = is_finite(y) & (fabs(x) > 0.4 * FloatFormat(x.dtype()).precision);
  const Complex far{with_sign(1, x), 4 * tangent / secant_squared * call(Op::Exp, fabs(x) * -2)};
  const Complex result = choose(is_infinite(x), {far.real, with_sign(0, y)}, choose(is_far, far, near));
  return {select(x == 0, x, result.real), select(y == 0, y, result.imag)};
}

}  // namespace tenure::math::complex
