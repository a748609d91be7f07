// Complex logarithms, and the inverse circular and hyperbolic functions.

#include <cmath>
#include <numbers>

#include "compiler/math/complex_functions.hpp"
#include "compiler/math/double_word.hpp"
#include "compiler/math/float_parts.hpp"

namespace tenure::math::complex {

using ir::Op;
using tracing::Value;

namespace {

/// `x^2 + y^2 + addend`, accurate even where nearly all of it cancels.
Value squares_plus(const Complex& z, const Value& addend) {
  const DoubleWord xx = exact_product(z.real, z.real);
  const DoubleWord yy = exact_product(z.imag, z.imag);
  const DoubleWord first = unordered_exact_sum(xx.high, addend);
  const DoubleWord highs = unordered_exact_sum(first.high, yy.high);
  const DoubleWord lows = unordered_exact_sum(xx.low, yy.low);
  const DoubleWord small = unordered_exact_sum(lows.high, first.low);
  return (highs.high + small.high) + ((small.low + lows.low) + highs.low);
}

/// `excess` is `|z|^2 - 1`, which near the unit circle holds the digits that the modulus has lost.
Complex logarithm(const Complex& z, const Value& excess, Op op) {
  const double per_nat = op == Op::Log2 ? std::numbers::log2e : op == Op::Log10 ? std::numbers::log10e : 1;
  const auto [value, factor] = balanced(z);
  const Value modulus = complex_abs(value);
  const Value far = call(op, modulus) + call(op, factor);
  const Value is_near = (modulus > 0.5) & (modulus < 2);
  return {select(is_near, call(Op::Log1p, excess) * (per_nat / 2), far), call(Op::Atan2, z.imag, z.real) * per_nat};
}

/// Whether the number is so large that adding 1 is lost in rounding.
Value is_huge(const Complex& z) { return exceeds(z, std::ldexp(1.0, FloatFormat(z.real.dtype()).precision)); }

/// The terms that asin and acos share in Kahan's formulas, which avoid cancellation by adding only terms of one sign.
struct Arc {
  explicit Arc(const Complex& z)
      : below(sqrt({1 - z.real, -z.imag})), above(sqrt({1 + z.real, z.imag})), is_far(is_huge(z)) {
    const Value near = below.real * above.imag - below.imag * above.real;
    const Value arc = call(Op::Asinh, select(is_far, complex_abs(scaled(z, 0.5)), near));
    height = with_sign(select(is_far, arc + std::numbers::ln2, arc), z.imag);
  }

  /// The roots of 1 - z and of 1 + z.
  Complex below;
  Complex above;
  Value is_far;
  /// The imaginary part of asin.
  Value height;
};

}  // namespace

Complex log(const Complex& z, Op op) {
  return logarithm(z, squares_plus(z, tracing::constant(z.real.dtype(), -1)), op);
}

Complex log1p(const Complex& z) { return logarithm({1 + z.real, z.imag}, squares_plus(z, z.real * 2), Op::Log); }

Complex asin(const Complex& z) {
  const Arc arc(z);
  const Value cosine = arc.below.real * arc.above.real - arc.below.imag * arc.above.imag;
  const Value angle = call(Op::Atan2, z.real, select(arc.is_far, fabs(z.imag), cosine));
  return {select(z.real == 0, z.real, angle), arc.height};
}

Complex acos(const Complex& z) {
  const Arc arc(z);
  const Complex direction = choose(arc.is_far, {z.real, fabs(z.imag)}, {arc.above.real, arc.below.real});
  const Value angle = call(Op::Atan2, direction.imag, direction.real);
  return {select(z.real == 0, std::numbers::pi / 2, select(arc.is_far, angle, angle * 2)), -arc.height};
}

Complex acosh(const Complex& z) {
  const Complex arc = acos(z);
  return {fabs(arc.imag), with_sign(arc.real, z.imag)};
}

Complex atanh(const Complex& z) {
  const Value x = fabs(z.real);
  const Value y = fabs(z.imag);
  const Value gap = 1 - x;
  const Complex near{call(Op::Log1p, 4 * x / multiply_add(gap, gap, y * y)) * 0.25,
                     call(Op::Atan2, y + y, multiply_add(gap, 1 + x, -(y * y))) * 0.5};
  // Near the pole the square of y may underflow.
  const Value is_at_pole = (gap == 0) & (y < std::ldexp(1.0, -FloatFormat(x.dtype()).precision));
  const Value at_pole = (std::numbers::ln2 - call(Op::Log, y)) * 0.5;

  // For large |z|, atanh(z) is 1 / z + i pi / 2.
  const Value half_modulus = complex_abs(scaled(z, 0.5));
  const Value is_at_infinity = is_infinite(x) | is_infinite(y);
  const Complex far{select(is_at_infinity, 0, x * 0.25 / half_modulus / half_modulus),
                    select(is_nan(y) | is_nan(half_modulus), x + y, std::numbers::pi / 2)};
  const Complex result = choose(is_huge(z), far, {select(is_at_pole, at_pole, near.real), near.imag});
  return {with_sign(select(x == 0, 0, result.real), z.real), with_sign(result.imag, z.imag)};
}

}  // namespace tenure::math::complex
