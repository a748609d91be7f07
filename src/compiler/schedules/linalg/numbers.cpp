#include "compiler/schedules/linalg/numbers.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/math/float_parts.hpp"

namespace tenure::schedules::linalg {
namespace {

bool is_real(const Value& x) { return !is_complex(x.dtype()); }

Value imaginary_part(const Value& x) { return tracing::emit(ir::Op::Imag, {part_dtype(x.dtype()), x.lanes()}, {x}); }

Value from_parts(const Value& real, const Value& imaginary) {
  const ir::Type part{real.dtype(), std::max(real.lanes(), imaginary.lanes())};
  return tracing::emit(ir::Op::Complex, {part.dtype == float32 ? complex64 : complex128, part.lanes},
                       {real.as(part), imaginary.as(part)});
}

math::FloatFormat format_of_bits(const Value& bits) {
  return math::FloatFormat(bits.dtype() == int32 ? float32 : float64);
}

}  // namespace

Precision::Precision(DType dtype) {
  const math::FloatFormat format(part_dtype(dtype));
  epsilon = std::ldexp(1.0, -format.fraction_bits);
  safe_square = std::ldexp(1.0, 1 - format.bias + format.fraction_bits);
  max_exponent = format.bias;
}

Value real_part(const Value& x) {
  return is_real(x) ? x : tracing::emit(ir::Op::Real, {part_dtype(x.dtype()), x.lanes()}, {x});
}

Value conjugate(const Value& x) { return is_real(x) ? x : from_parts(real_part(x), -imaginary_part(x)); }

Value from_real(const Value& x, DType dtype) { return is_complex(dtype) ? from_parts(x, 0.0) : x; }

Value scaled(const Value& x, const Value& factor) {
  return is_real(x) ? x * factor : from_parts(real_part(x) * factor, imaginary_part(x) * factor);
}

Value divided(const Value& x, const Value& divisor) {
  return is_real(x) ? x / divisor : from_parts(real_part(x) / divisor, imaginary_part(x) / divisor);
}

Value quotient(const Value& a, const Value& b) {
  if (is_real(a)) return a / b;
  const Value factor = scaling_to(magnitude_bits(b), -2).factor;
  const Value divisor = scaled(b, factor);
  return divided(scaled(a, factor) * conjugate(divisor), real_part(divisor * conjugate(divisor)));
}

Value add_product(const Value& sum, const Value& a, const Value& b) {
  if (is_real(a)) return multiply_add(a, b, sum);
  return from_parts(
      multiply_add(-imaginary_part(a), imaginary_part(b), multiply_add(real_part(a), real_part(b), real_part(sum))),
      multiply_add(imaginary_part(a), real_part(b),
                   multiply_add(real_part(a), imaginary_part(b), imaginary_part(sum))));
}

Value subtract_product(const Value& sum, const Value& a, const Value& b) { return add_product(sum, -a, b); }

Value add_square(const Value& sum, const Value& x) {
  const Value with_real = multiply_add(real_part(x), real_part(x), sum);
  return is_real(x) ? with_real : multiply_add(imaginary_part(x), imaginary_part(x), with_real);
}

Value squared_modulus(const Value& x) {
  const Value square = real_part(x) * real_part(x);
  return is_real(x) ? square : multiply_add(imaginary_part(x), imaginary_part(x), square);
}

Value is_imaginary(const Value& x) {
  return is_real(x) ? false : imaginary_part(x) * imaginary_part(x) > Precision(x.dtype()).safe_square;
}

Value magnitude_bits(const Value& x) {
  const Value bits = math::bits_of(fabs(real_part(x)));
  return is_real(x) ? bits : greater(bits, math::bits_of(fabs(imaginary_part(x))));
}

Value pivot_bits(const Value& x) {
  return magnitude_bits(is_real(x) ? x : fabs(real_part(x)) + fabs(imaginary_part(x)));
}

Value is_finite_magnitude(const Value& bits) {
  const math::FloatFormat format = format_of_bits(bits);
  return bits < (std::int64_t{2 * format.bias + 1} << format.fraction_bits);
}

Scaling scaling_to(const Value& bits, int exponent) {
  const math::FloatFormat format = format_of_bits(bits);
  const Value wanted = (exponent + format.bias) - (bits >> format.fraction_bits);
  const Value power = greater(lesser(wanted, format.bias - 1), 1 - format.bias);
  const auto two_to = [&](const Value& biased) { return bitcast(biased << format.fraction_bits, format.dtype); };
  return {two_to(format.bias + power), two_to(format.bias - power)};
}

}  // namespace tenure::schedules::linalg
