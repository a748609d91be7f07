#include "compiler/math/narrow_float.hpp"

#include <cmath>
#include <optional>

#include "compiler/math/float_parts.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {

using tracing::Value;

namespace {

constexpr detail::FloatLayout single_layout{8, 23};

/// The constants that relate a narrow float's bit fields to those of a `float32`.
struct NarrowFields {
  explicit NarrowFields(const detail::FloatLayout& layout)
      : extra_bits(single_layout.fraction_bits - layout.fraction_bits),
        extra_bias((single_layout.bias() - layout.bias()) << single_layout.fraction_bits),
        sign_shift(31 - layout.exponent_bits - layout.fraction_bits),
        sign_bit(static_cast<int>(layout.sign_bit())),
        overflow(static_cast<int>(layout.overflow_bits())),
        least_normal(1 << layout.fraction_bits),
        least_subnormal(std::ldexp(1.0, 1 - layout.bias() - layout.fraction_bits)) {}

  /// How many more fraction bits a `float32` has, and how much larger its exponent field is.
  int extra_bits;
  int extra_bias;
  /// The distance between the two sign bits.
  int sign_shift;
  /// These three are bit patterns of the narrow float.
  int sign_bit;
  int overflow;
  int least_normal;
  double least_subnormal;
};

/// Drops the low `count` bits, rounding to the nearest and ties to even.
Value rounded_shift(const Value& bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

/// If `round_to_narrow_float` has just made these bits from the high half of a word whose low half is zero: that word.
std::optional<Value> packed_word_of(const Value& bits) {
  const ir::Kernel& kernel = tracing::current_kernel();
  ir::ValueId id = bits.id();
  for (const ir::Op op : {ir::Op::Convert, ir::Op::Shr}) {
    if (kernel[id].op != op) return std::nullopt;
    id = kernel[id].operands[0];
  }
  return kernel[id].op == ir::Op::PackFloats ? std::optional(Value::from_id(id)) : std::nullopt;
}

/// Rounds to `float32` with round-to-odd: the last bit is set if the result is inexact. Rounding that again to a narrow
/// float avoids double-rounding errors.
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

Value decode_float(const Value& bits, const detail::FloatLayout& layout) {
  const NarrowFields own(layout);
  const Value wide = convert(bits, int32);
  const Value magnitude = wide & (own.sign_bit - 1);
  const Value shifted = magnitude << own.extra_bits;
  // Where the highest pattern is the only NaN, its fraction makes this a NaN too.
  const Value normal = select(magnitude >= own.overflow, shifted | 0x7f800000, shifted + own.extra_bias);
  const Value subnormal = bitcast(convert(magnitude, float32) * own.least_subnormal, int32);
  return bitcast(select(magnitude < own.least_normal, subnormal, normal) | ((wide & own.sign_bit) << own.sign_shift),
                 float32);
}

Value encode_float(const Value& x, const detail::FloatLayout& layout) {
  const NarrowFields own(layout);
  const Value magnitude = fabs(x);
  const Value normal = lesser(rounded_shift(bitcast(magnitude, int32) - own.extra_bias, own.extra_bits), own.overflow);
  // The `float32`s near this number are as far apart as the narrow subnormals, so the addition does the rounding.
  const double rounder = std::ldexp(own.least_subnormal, single_layout.fraction_bits);
  const Value subnormal = bitcast(magnitude + rounder, int32) & (2 * own.least_normal - 1);
  const Value rounded = select(is_nan(x), static_cast<int>(layout.quiet_nan_bits()),
                               select(magnitude < own.least_subnormal * own.least_normal, subnormal, normal));
  return convert(rounded | ((bitcast(x, int32) >> own.sign_shift) & own.sign_bit), own.sign_bit < 256 ? uint8 : uint16);
}

Value widen_float(const Value& bits, DType narrow) {
  // Some targets have an instruction for this one.
  if (narrow == float16) return tracing::emit(ir::Op::HalfToFloat, {float32, bits.lanes()}, {bits});
  const detail::FloatLayout& layout = float_layout(narrow);
  if (layout.exponent_bits < single_layout.exponent_bits) return decode_float(bits, layout);
  if (const std::optional<Value> word = packed_word_of(bits)) return bitcast(*word, float32);
  return bitcast(convert(bits, uint32) << NarrowFields(layout).extra_bits, float32);
}

Value round_to_narrow_float(const Value& x, DType narrow) {
  const bool fits_float32 = x.dtype() == float32 || itemsize(x.dtype()) <= 2;
  const Value single = fits_float32          ? convert(x, float32)
                       : is_float(x.dtype()) ? round_to_odd(x)
                                             : round_integer_to_odd(x);
  if (narrow == float16) return tracing::emit(ir::Op::FloatToHalf, {uint16, x.lanes()}, {single});
  const detail::FloatLayout& layout = float_layout(narrow);
  if (layout.exponent_bits < single_layout.exponent_bits) return encode_float(single, layout);
  if (tracing::current_target().packs_floats) {
    const Value zero = Value(0).as({float32, x.lanes()});
    return convert(
        tracing::emit(ir::Op::PackFloats, {uint32, x.lanes()}, {zero, single}, static_cast<std::uint64_t>(narrow)) >>
            16,
        uint16);
  }
  const NarrowFields own(layout);
  const Value bits = bitcast(single, uint32);
  return convert(
      select(is_nan(single), (bits >> own.extra_bits) | own.least_normal / 2, rounded_shift(bits, own.extra_bits)),
      storage_dtype(narrow));
}

Value divide_halves(const Value& a, const Value& b) {
  const Value quotient = divide_in_range(a, b);
  // Where an operand is zero, infinite or NaN, multiplying by this gives what dividing by `b` does.
  const Value size = fabs(b);
  const Value factor = flip_sign(select(size == 0, HUGE_VAL, select(size == HUGE_VAL, 0, size)), b);
  return select(fabs(quotient) > 0, quotient, a * factor);
}

Value next_narrow_float_after(const Value& bits, const Value& towards, DType narrow) {
  const Value x = widen_float(bits, narrow);
  const Value goal = widen_float(towards, narrow);
  const int sign_bit = NarrowFields(float_layout(narrow)).sign_bit;
  // Floats of one sign are ordered like their bits. From zero, the result takes the sign of `towards`.
  const Value neighbour = select(x == 0, (towards & sign_bit) | 1, select((x < goal) == (x > 0), bits + 1, bits - 1));
  return select(is_nan(x), bits, select(is_nan(goal) | (x == goal), towards, neighbour));
}

}  // namespace tenure::math
