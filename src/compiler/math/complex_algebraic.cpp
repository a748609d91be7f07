// Complex quotients, roots and powers.

#include <cmath>

#include "compiler/math/complex_functions.hpp"
#include "compiler/math/float_parts.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math::complex {

using tracing::Value;

namespace {

Value has_infinity(const Complex& z) { return is_infinite(z.real) | is_infinite(z.imag); }

/// Like `balanced`, but an infinite number is written as its direction times an infinite factor.
Balanced balanced_or_direction(const Complex& z) {
  // The sign of a NaN differs between devices, so it must not reach the result.
  const auto unit = [](const Value& part) {
    return select(is_nan(part), 0, with_sign(convert(is_infinite(part), part.dtype()), part));
  };
  const Balanced finite = balanced(z);
  return {choose(has_infinity(z), {unit(z.real), unit(z.imag)}, finite.value),
          select(has_infinity(z), infinity, finite.factor)};
}

Complex multiply(const Complex& a, const Complex& b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

/// For a whole `count` that is not negative.
Complex repeated_product(const Complex& base, const Value& count) {
  const ir::Type type{count.dtype(), count.lanes()};
  const tracing::Variable real(Value(1).as(type));
  const tracing::Variable imag(Value(0).as(type));
  const tracing::Variable square_real(base.real);
  const tracing::Variable square_imag(base.imag);
  const tracing::Variable rest(count);
  tracing::while_loop([&] { return any_lane(rest.get() > 0); },
                      [&] {
                        const Complex square{square_real.get(), square_imag.get()};
                        const Complex so_far{real.get(), imag.get()};
                        const Value half = rest.get() * 0.5;
                        const Complex product = choose(floor(half) != half, multiply(so_far, square), so_far);
                        const Complex next_square = multiply(square, square);
                        real.set(product.real);
                        imag.set(product.imag);
                        square_real.set(next_square.real);
                        square_imag.set(next_square.imag);
                        rest.set(floor(half));
                      });
  return {real.get(), imag.get()};
}

}  // namespace

Balanced balanced(const Complex& z) {
  const FloatFormat format(z.real.dtype());
  const Value is_large = exceeds(z, std::ldexp(1.0, format.bias - 2));
  const Value is_small = ~exceeds(z, std::ldexp(1.0, format.precision - format.bias));
  const auto by_size = [&](double if_large, double if_small) {
    return select(is_large, if_large, select(is_small, if_small, tracing::constant(format.dtype, 1)));
  };
  const double lift = std::ldexp(1.0, 2 * format.precision);
  return {scaled(z, by_size(0.25, lift)), by_size(4, 1 / lift)};
}

// Smith's method: dividing through by the divisor's larger part avoids its square.
Complex divide(const Complex& a, const Complex& b) {
  const Value is_steep = (fabs(b.imag) > fabs(b.real)) | is_infinite(b.imag);
  const Complex dividend = choose(is_steep, {a.imag, -a.real}, a);
  const Complex divisor = choose(is_steep, {b.imag, -b.real}, b);

  const auto [top, top_factor] = balanced_or_direction(dividend);
  const auto [bottom, bottom_factor] = balanced_or_direction(divisor);
  const Value slope = bottom.imag / bottom.real;
  const Value length = bottom.real + bottom.imag * slope;
  const Complex quotient{(top.real + top.imag * slope) / length, (top.imag - top.real * slope) / length};
  // A purely real or imaginary divisor divides each part separately, so that `z / 3` is correctly rounded and `z / 0`
  // is infinite.
  return choose(divisor.imag == 0, {dividend.real / divisor.real, dividend.imag / divisor.real},
                scaled(quotient, top_factor / bottom_factor));
}

Complex sqrt(const Complex& z) {
  const auto [value, factor] = balanced(z);
  // The larger part of the root is a sum of positive terms, and the smaller follows from 2 * real * imag = y.
  const Value root = tracing::sqrt((fabs(value.real) + complex_abs(value)) * 0.5) * tracing::sqrt(factor);
  const Value larger = select(is_infinite(z.imag), infinity, root);
  const Value smaller = select(is_zero(z) | is_infinite(z.imag), fabs(z.imag), fabs(z.imag) / (root + root));
  const Value is_left = z.real < 0;
  return {select(is_left, smaller, larger), with_sign(select(is_left, larger, smaller), z.imag)};
}

Complex pow(const Complex& base, const Complex& exponent) {
  const FloatFormat format(base.real.dtype());
  const Complex logarithm = log(base);
  // A real exponent must not turn an infinite logarithm into NaN.
  const Complex product = choose(exponent.imag == 0, scaled(logarithm, exponent.real), multiply(logarithm, exponent));
  const Complex general = choose(is_zero(base) & (exponent.real > 0), {0, 0}, exp(product));

  // As in NumPy, small integer exponents use repeated multiplication, so that `1j ** 2` is exactly -1.
  constexpr int first_large_exponent = 100;
  const Value count = fabs(exponent.real);
  const Value is_whole = (exponent.imag == 0) & (floor(count) == count) & (count < first_large_exponent);
  const Complex power = repeated_product(base, select(is_whole, count, 0));
  const Value is_normal =
      is_finite(power.real) & is_finite(power.imag) & exceeds(power, std::ldexp(1.0, 1 - format.bias));
  const Complex one{tracing::constant(format.dtype, 1), tracing::constant(format.dtype, 0)};
  return choose(is_whole & is_normal, choose(exponent.real < 0, divide(one, power), power), general);
}

}  // namespace tenure::math::complex
