#include "compiler/math/half.hpp"

#include <cmath>

namespace tenure::math {

using dsl::Value;

namespace {

/// How many more fraction bits a `float32` has than a `float16`, and how much larger its exponent field is.
constexpr int extra_bits = 13;
constexpr int extra_bias = (127 - 15) << 23;
constexpr int float16_infinity = 0x7c00;

/// Drops the low `count` bits, rounding to the nearest and ties to even.
Value rounded_shift(const Value& bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

/// A `float32` whose last bit is set if it is inexact. Rounding that again equals rounding once.
Value round_to_odd(const Value& x) {
  const Value nearest = convert(x, float32);
  const Value back = convert(nearest, float64);
  const Value bits = bitcast(nearest, uint32);
  const Value towards_zero = select(fabs(back) > fabs(x), bits - 1, bits);
  return bitcast(select(back == x, bits, towards_zero | 1), float32);
}

/// The same for an integer, which needs no `float64`. It keeps at least 11 bits.
Value round_integer_to_odd(const Value& x) {
  constexpr int step = 14;
  const Value size = fabs(convert(x, float32));
  Value kept = x;
  for (int dropped = step; dropped + 10 < bit_width(x.dtype()); dropped += step) {
    const std::int64_t unit = std::int64_t{1} << dropped;
    const Value low_bits = x & (unit - 1);
    kept = select((size >= std::ldexp(1.0, dropped + 10)) & (low_bits != 0), (x - low_bits) | unit, kept);
  }
  return convert(kept, float32);
}

}  // namespace

Value float16_to_float(const Value& bits) {
  const Value wide = convert(bits, int32);
  const Value magnitude = wide & (half_sign_bit - 1);
  const Value shifted = magnitude << extra_bits;
  const Value normal = select(magnitude >= float16_infinity, shifted | 0x7f800000, shifted + extra_bias);
  const Value subnormal = bitcast(convert(magnitude, float32) * 0x1p-24, int32);
  return bitcast(select(magnitude < 0x400, subnormal, normal) | ((wide & half_sign_bit) << 16), float32);
}

Value float_to_float16(const Value& x) {
  const Value magnitude = fabs(x);
  const Value normal = lesser(rounded_shift(bitcast(magnitude, int32) - extra_bias, extra_bits), float16_infinity);
  // Floats near one half are as far apart as the subnormals of float16, so the addition does the rounding.
  const Value subnormal = bitcast(magnitude + 0.5, int32) & 0x7ff;
  const Value rounded = select(is_nan(x), 0x7e00, select(magnitude < 0x1p-14, subnormal, normal));
  return convert(rounded | ((bitcast(x, int32) >> 16) & half_sign_bit), uint16);
}

Value widen_half(const Value& bits, DType half) {
  if (half == float16) return dsl::emit(ir::Op::HalfToFloat, {float32, bits.lanes()}, {bits});
  return bitcast(convert(bits, uint32) << 16, float32);
}

Value round_to_half(const Value& x, DType half) {
  const bool fits_float32 = x.dtype() == float32 || itemsize(x.dtype()) <= 2;
  const Value single = fits_float32          ? convert(x, float32)
                       : is_float(x.dtype()) ? round_to_odd(x)
                                             : round_integer_to_odd(x);
  if (half == float16) return dsl::emit(ir::Op::FloatToHalf, {uint16, x.lanes()}, {single});
  const Value bits = bitcast(single, uint32);
  return convert(select(is_nan(single), (bits >> 16) | 0x40, rounded_shift(bits, 16)), uint16);
}

Value next_half_after(const Value& bits, const Value& towards, DType half) {
  const Value x = widen_half(bits, half);
  const Value goal = widen_half(towards, half);
  // Floats of one sign are ordered as their bits are. From a zero, the step takes the sign of its goal.
  const Value neighbour =
      select(x == 0, (towards & half_sign_bit) | 1, select((x < goal) == (x > 0), bits + 1, bits - 1));
  return select(is_nan(x), bits, select(is_nan(goal) | (x == goal), towards, neighbour));
}

}  // namespace tenure::math
