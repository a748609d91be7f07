#include "compiler/math/arithmetic.hpp"

#include <cmath>

#include "compiler/math/float_parts.hpp"
#include "compiler/math/functions.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {

using tracing::Value;

namespace {

struct Division {
  Value quotient;
  Value remainder;
};

ir::Type type_of(const Value& x) { return {x.dtype(), x.lanes()}; }

Value zero_with_sign_of(const Value& x) {
  const DType bits = signed_like(x.dtype());
  return bitcast(bitcast(x, bits) & tracing::constant_bits({bits}, lowest_bits(bits)), x.dtype());
}

/// Processors divide vectors of floats, but not of integers. A constant divisor is better left to the device's
/// compiler, which multiplies instead.
bool divides_as_floats(const Value& divisor) {
  return tracing::current_target().has_vector_loops() && divisor.lanes() > 1 && bit_width(divisor.dtype()) <= 32 &&
         tracing::current_kernel()[without_splat(divisor).id()].op != ir::Op::Constant;
}

/// Rounds towards zero. A float that holds the operands exactly gives the exact result: a quotient that is no integer
/// is at least `1 / b` from the nearest one, and its rounding error is less than that.
Division divide_truncating(const Value& a, const Value& b, bool as_floats) {
  if (!as_floats) return {a / b, a % b};
  const DType exact = bit_width(a.dtype()) <= 16 ? float32 : float64;
  const Value quotient = convert(convert(a, exact) / convert(b, exact), a.dtype());
  return {quotient, a - quotient * b};
}

Division divide_integers(const Value& a, const Value& b) {
  // Dividing by 1 in place of 0 or -1 cannot trap, and leaves the remainder 0 that both need.
  const Value by_zero = b == 0;
  if (is_unsigned(a.dtype())) {
    const auto [quotient, rest] = divide_truncating(a, select(by_zero, 1, b), divides_as_floats(b));
    return {select(by_zero, 0, quotient), rest};
  }
  const Value is_special = by_zero | (b == -1);
  const auto [truncated, rest] = divide_truncating(a, select(is_special, 1, b), divides_as_floats(b));
  const Value quotient = select(is_special, a * b, truncated);
  const Value rounded_up = (rest != 0) & ((rest ^ b) < 0);
  return {select(rounded_up, quotient - 1, quotient), select(rounded_up, rest + b, rest)};
}

/// Python's rule, which starts from the exact remainder: `floor(a / b)` is wrong where the quotient rounds up to an
/// integer, as in `1 // 0.1`.
Division divide_floats(const Value& a, const Value& b) {
  const Value rest = tracing::current_target().native_functions ? tracing::apply(ir::Op::Fmod, {a, b}) : fmod(a, b);
  // Test the bits, because a device may compare a subnormal remainder as equal to zero.
  const Value is_exact = bits_of(fabs(rest)) == 0;
  const Value rounded_up = ~is_exact & ((bits_of(rest) ^ bits_of(b)) < 0);
  const Value multiple = (a - rest) / b;
  const Value near_integer = select(rounded_up, multiple - 1, multiple);
  const Value below = floor(near_integer);
  const Value nearest = select(near_integer - below > 0.5, below + 1, below);
  const Value plain = a / b;
  return {select(b == 0, plain, select(near_integer == 0, zero_with_sign_of(plain), nearest)),
          select(is_exact, zero_with_sign_of(b), select(rounded_up, rest + b, rest))};
}

Division divide(const Value& a, const Value& b) {
  return is_float(a.dtype()) ? divide_floats(a, b) : divide_integers(a, b);
}

Value is_valid_count(const Value& count) {
  return bitcast(count, unsigned_like(count.dtype())) < bit_width(count.dtype());
}

}  // namespace

Value cast(const Value& x, DType dtype) {
  if (!is_float(x.dtype()) || !is_integer(dtype)) return convert(x, dtype);
  // Both bounds are powers of two or zero, so they are exact in every floating dtype.
  const double upper = std::ldexp(1.0, bit_width(dtype) - (is_signed(dtype) ? 1 : 0));
  const double lower = is_signed(dtype) ? -upper : 0.0;
  const Value inside = convert(select((x > lower) & (x < upper), x, 0), dtype);
  return select(x >= upper, tracing::constant_bits({dtype}, highest_bits(dtype)),
                select(x <= lower, tracing::constant_bits({dtype}, lowest_bits(dtype)), inside));
}

Value abs(const Value& x) {
  if (is_float(x.dtype())) return fabs(x);
  return is_signed(x.dtype()) ? select(x < 0, -x, x) : x;
}

Value minimum(const Value& a, const Value& b) {
  return is_float(a.dtype()) ? select(is_nan(a), a, lesser(a, b)) : lesser(a, b);
}

Value maximum(const Value& a, const Value& b) {
  return is_float(a.dtype()) ? select(is_nan(a), a, greater(a, b)) : greater(a, b);
}

Value floor_divide(const Value& a, const Value& b) {
  const Value quotient = divide(a, b).quotient;
  if (!is_float(a.dtype())) return quotient;
  // The array API standard takes the plain quotient of an infinity. NumPy has NaN for `inf // 2` and -1 for `-1 //
  // inf`.
  return select((fabs(a) == HUGE_VAL) | (fabs(b) == HUGE_VAL), a / b, quotient);
}

Value remainder(const Value& a, const Value& b) { return divide(a, b).remainder; }

Value shift_left(const Value& x, const Value& count) {
  return select(is_valid_count(count), x << (count & (bit_width(x.dtype()) - 1)), 0);
}

Value shift_right(const Value& x, const Value& count) {
  const Value is_valid = is_valid_count(count);
  const Value shifted = x >> select(is_valid, count, bit_width(x.dtype()) - 1);
  return is_signed(x.dtype()) ? shifted : select(is_valid, shifted, 0);
}

Value integer_pow(const Value& base, const Value& exponent) {
  const tracing::Variable result(Value(1).as(type_of(base)));
  const tracing::Variable square(base);
  const tracing::Variable bits(bitcast(exponent, unsigned_like(exponent.dtype())));
  tracing::until_settled([&] { return any_lane(bits.get() != 0); },
                         [&] {
                           const Value factor = square.get();
                           const Value product = result.get();
                           result.set(select((bits.get() & 1) != 0, product * factor, product));
                           square.set(factor * factor);
                           bits.set(bits.get() >> 1);
                         });
  if (is_unsigned(base.dtype())) return result.get();
  // For a base of 1 or -1 only the exponent's parity matters, and reading it as unsigned keeps the parity.
  return select((exponent < 0) & (base != 1) & (base != -1), 0, result.get());
}

Value gcd(const Value& a, const Value& b) {
  const ir::Type type{a.dtype(), std::max(a.lanes(), b.lanes())};
  const tracing::Variable larger(a.as(type));
  const tracing::Variable smaller(b.as(type));
  tracing::until_settled([&] { return any_lane(smaller.get() != 0); },
                         [&] {
                           const Value dividend = larger.get();
                           const Value divisor = smaller.get();
                           larger.set(select(divisor == 0, dividend, divisor));
                           smaller.set(dividend % select(divisor == 0, 1, divisor));
                         });
  return larger.get();
}

Value round(const Value& x) {
  // Floats of this size are one apart, so the addition does the rounding, and larger ones are whole already.
  const double shifter = std::ldexp(1.0, FloatFormat(x.dtype()).fraction_bits);
  const Value magnitude = fabs(x);
  return select(magnitude < shifter, flip_sign((magnitude + shifter) - shifter, x), x);
}

Value clamp_index(const Value& index, const Value& extent) {
  return lesser(greater(select(index < 0, index + extent, index), 0), extent - 1);
}

Value bad_index(const Value& index, const Value& extent) {
  const Value least = tracing::constant_bits({index.dtype()}, lowest_bits(index.dtype()));
  return select((index < -extent) | (index >= extent), greater(index, least + 1), least);
}

Value copy_sign(const Value& magnitude, const Value& sign) { return flip_sign(fabs(magnitude), sign); }

Value next_after(const Value& x, const Value& towards) {
  // Floats of one sign are ordered like their bits. From zero, the result takes the sign of `towards`.
  const Value bits = bits_of(select(x == 0, zero_with_sign_of(towards), x));
  const Value grows = (x == 0) | ((x < towards) == (x > 0));
  const Value neighbour = bitcast(select(grows, bits + 1, bits - 1), x.dtype());
  return select(is_nan(x) | is_nan(towards), x + towards, select(x == towards, towards, neighbour));
}

}  // namespace tenure::math
