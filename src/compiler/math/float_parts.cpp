#include "compiler/math/float_parts.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "compiler/ir/hints.hpp"

namespace tenure::math {

using tracing::Value;

FloatFormat::FloatFormat(DType dtype)
    : dtype(dtype),
      integer(signed_like(dtype)),
      width(bit_width(dtype)),
      fraction_bits(dtype == float32 ? 23 : 52),
      precision(fraction_bits + 1),
      bias(dtype == float32 ? 127 : 1023),
      coefficients(dtype == float32 ? float32_coefficients : float64_coefficients) {
  ensure(dtype == float32 || dtype == float64, "the elementary functions take float32 and float64");
}

Value bits_of(const Value& x) { return bitcast(x, signed_like(x.dtype())); }

Value flip_sign(const Value& x, const Value& source) {
  const DType integer = signed_like(x.dtype());
  const Value top_bit = tracing::constant_bits({integer}, lowest_bits(integer));
  return bitcast(bits_of(x) ^ (bits_of(source) & top_bit), x.dtype());
}

Rounded round_product(const Value& x, double factor, int offset) {
  // Floats of this size are one apart, so the sum is rounded to an integer, which can be read from its low bits.
  const double shifter = std::ldexp(1.5, FloatFormat(x.dtype()).fraction_bits) + offset;
  const Value shifted = multiply_add(x, factor, shifter);
  return {shifted - shifter, bits_of(shifted)};
}

Decomposed decompose(const Value& x, double lowest) {
  const FloatFormat format(x.dtype());
  const Value is_subnormal = x < std::ldexp(1.0, 1 - format.bias);
  const Value normal = select(is_subnormal, x * std::ldexp(1.0, format.precision), x);
  // After subtracting the bits of `lowest`, the exponent field increments at `lowest` times each power of two.
  const Bits origin = float_bits(format.dtype, lowest);
  const Value distance = bits_of(normal) - origin;
  const Value exponent = distance >> format.fraction_bits;
  const Value fraction = distance & ((Bits{1} << format.fraction_bits) - 1);
  return {bitcast(fraction + origin, format.dtype), select(is_subnormal, exponent - format.precision, exponent)};
}

Scale power_of_two(const Value& twice_biased, const FloatFormat& format) {
  const Value half = (twice_biased >> 1) << format.fraction_bits;
  return {bitcast(half, format.dtype), bitcast((twice_biased << format.fraction_bits) - half, format.dtype)};
}

Value divide_in_range(const Value& a, const Value& b) {
  const ir::Type type{b.dtype(), std::max(a.lanes(), b.lanes())};
  return tracing::emit(ir::Op::Div, type, {a.as(type), b.as(type)}, ir::division_in_range);
}

Value polynomial(const Value& x, std::span<const double> coefficients) {
  Value sum = coefficients.back();
  for (std::size_t power = coefficients.size() - 1; power-- > 0;) sum = multiply_add(sum, x, coefficients[power]);
  return sum;
}

}  // namespace tenure::math
