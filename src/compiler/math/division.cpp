#include "compiler/math/division.hpp"

#include <cmath>
#include <map>

#include "compiler/math/double_word.hpp"
#include "compiler/math/float_parts.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {
namespace {

using ir::Op;
using tracing::Value;

/// `c - a * b`, rounded once, for a product that is near `c`.
Value remainder_of(const Value& c, const Value& a, const Value& b) {
  if (tracing::current_target().fused_multiply_add) return multiply_add(-a, b, c);
  const DoubleWord product = exact_product(a, b);
  return (c - product.high) - product.low;
}

/// The float that is `steps` ULPs further from zero.
Value stepped(const Value& x, const Value& steps) { return bitcast(bits_of(x) + steps, x.dtype()); }

/// Each Newton step doubles the number of correct bits. The final correction counts as one more step.
int newton_steps(const FloatFormat& format) { return format.dtype == float64 ? 1 : 0; }

/// Outside this range of magnitudes, a reciprocal or a remainder could overflow or become subnormal.
struct SafeRange {
  explicit SafeRange(const FloatFormat& format)
      : margin(std::ldexp(1.0, 2 * format.precision)), high(std::ldexp(0.25, format.bias) / margin), low(1 / high) {}

  /// An even power of two.
  double margin;
  double high;
  double low;
};

/// The bits of `|x|`, which as integers are ordered like the magnitudes.
Value size_bits(const Value& x) { return bits_of(x) & highest_bits(signed_like(x.dtype())); }

/// For operands that are not negative.
Value divide_sizes(const Value& a, const Value& b) {
  const FloatFormat format(a.dtype());
  const SafeRange safe(format);
  const auto number = [&](double value) { return tracing::constant(format.dtype, value); };
  // If both conditions hold, the quotient overflows or underflows anyway, so nothing is scaled.
  const Value is_large = (b > safe.high) | (a > safe.high * safe.margin);
  const Value is_small = (b < safe.low) | (a < safe.low);
  const Value scale = select(is_large == is_small, number(1), select(is_large, number(1 / safe.margin), safe.margin));
  const Value dividend = a * scale;
  const Value divisor = b * scale;

  Value reciprocal = 1 / divisor;
  const Value rough = dividend * reciprocal;
  for (int step = 0; step < newton_steps(format); ++step)
    reciprocal = multiply_add(remainder_of(number(1), divisor, reciprocal), reciprocal, reciprocal);
  const double largest = finfo(format.dtype).max;
  const Value first = lesser(number(largest), dividend * reciprocal);
  const Value near = multiply_add(remainder_of(dividend, first, divisor), reciprocal, first);

  // The true quotient lies between `near` and one of its neighbours. Only subnormals can tie, and ties go to even.
  const Value rest = remainder_of(dividend, near, divisor);
  const Value neighbour = stepped(near, (bits_of(rest) >> (format.width - 1)) | 1);
  const Value is_nearer = size_bits(remainder_of(dividend, neighbour, divisor)) - (bits_of(near) & 1) < size_bits(rest);
  // With an infinite operand the remainder is NaN, so the uncorrected quotient is used.
  return select(is_nan(near), rough, select(is_nearer & (near <= largest) & (neighbour <= largest), neighbour, near));
}

Value rounded_quotient(const Value& a, const Value& b) {
  const auto size_of = [](const Value& x) { return bitcast(size_bits(x), x.dtype()); };
  return flip_sign(divide_sizes(size_of(a), size_of(b)), bits_of(a) ^ bits_of(b));
}

/// Given the correctly rounded reciprocal, one fused multiply-add step gives the correctly rounded quotient, as long as
/// all values stay normal.
Value quotient_by_reciprocal(const Value& a, const Value& b, const Value& reciprocal) {
  const SafeRange safe{FloatFormat(a.dtype())};
  const Value first = a * reciprocal;
  const Value is_zero = a == 0;
  const tracing::Variable quotient(select(is_zero, first, multiply_add(remainder_of(a, first, b), reciprocal, first)));
  const Value is_safe = (fabs(first) < safe.high) & (is_zero | ((fabs(a) > safe.low) & (fabs(first) > safe.low)));
  tracing::if_then(any_lane(~is_safe), [&] { quotient.set(rounded_quotient(a, b)); });
  return quotient.get();
}

/// Returns NaN outside the safe range, which sends every division by `b` to the slow path.
Value safe_reciprocal(const Value& b) {
  const SafeRange safe{FloatFormat(b.dtype())};
  const Value reciprocal = rounded_quotient(Value(1).as({b.dtype(), b.lanes()}), b);
  return select((fabs(b) > safe.low) & (fabs(b) < safe.high), reciprocal, std::nan(""));
}

bool is_float_division(const ir::Instruction& instruction) {
  return instruction.op == Op::Div && is_float(instruction.type.dtype);
}

Value square_root(const Value& x) {
  const FloatFormat format(x.dtype());
  const SafeRange safe(format);
  const auto scale_for = [&](double factor) {
    return select(x < safe.low, tracing::constant(format.dtype, factor),
                  select(x > safe.high, tracing::constant(format.dtype, 1 / factor), 1));
  };
  const Value square = x * scale_for(safe.margin * safe.margin);
  const Value rough = sqrt(square);
  const Value half_reciprocal = 0.5 / rough;
  Value near = rough;
  for (int step = 0; step <= newton_steps(format); ++step)
    near = multiply_add(remainder_of(square, near, near), half_reciprocal, near);

  // Tuckerman's rounding test: the product of two neighbouring floats replaces the square of their midpoint.
  const Value below = stepped(near, -1);
  const Value above = stepped(near, 1);
  const Value nearest =
      select(remainder_of(square, below, near) <= 0, below, select(remainder_of(square, above, near) > 0, above, near));
  return select(near > safe.low, nearest * scale_for(1 / safe.margin), rough);
}

}  // namespace

ir::Kernel correct_divisions(const ir::Kernel& kernel, const ir::Target& target) {
  constexpr int min_sharers = 4;
  std::map<ir::ValueId, int> divisor_uses;
  for (const ir::Instruction& instruction : kernel.code) {
    if (is_float_division(instruction)) ++divisor_uses[instruction.operands[1]];
  }
  return tracing::build_kernel(target, kernel.without_code(), [&] {
    std::vector<ir::ValueId> renamed;
    for (const ir::Instruction& original : kernel.code) {
      const ir::Instruction instruction = ir::with_operands(original, renamed);
      const auto operand = [&](std::size_t at) { return Value::from_id(instruction.operands[at]); };
      if (is_float_division(instruction)) {
        const Value a = operand(0);
        const Value b = operand(1);
        // Each quotient traces the reciprocal again; `simplify` then merges the copies.
        const bool is_shared = target.fused_multiply_add && divisor_uses[original.operands[1]] >= min_sharers;
        renamed.push_back((is_shared ? quotient_by_reciprocal(a, b, safe_reciprocal(b)) : rounded_quotient(a, b)).id());
      } else if (instruction.op == Op::Sqrt) {
        renamed.push_back(square_root(operand(0)).id());
      } else {
        renamed.push_back(tracing::current_kernel().append(instruction));
      }
    }
  });
}

}  // namespace tenure::math
