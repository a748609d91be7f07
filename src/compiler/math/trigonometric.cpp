#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "compiler/math/double_word.hpp"
#include "compiler/math/float_parts.hpp"
#include "compiler/math/full_product.hpp"
#include "compiler/math/functions.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {

using tracing::Value;

namespace {

/// An angle of `quadrant * pi / 2 + rest`, with `|rest| <= pi / 4`. Only the quadrant's last two bits count.
struct Angle {
  Value quadrant;
  /// Only tan needs the low word; elsewhere it is dead code.
  DoubleWord rest;
};

/// Arguments with this exponent or a larger one are too large for `reduce_moderate`. Without fused multiply-add, its
/// quotient must fit in half the precision. With it, the rounding error of 2 / pi must not push `rest` out of its
/// interval.
int huge_exponent(const FloatFormat& format) {
  return tracing::current_target().fused_multiply_add ? format.precision - 7 : format.precision / 2;
}

/// Cody and Waite's reduction: subtracts a multiple of pi / 2 part by part. Each step that cancels is exact.
Angle reduce_moderate(const Value& magnitude, int quarter_turns, const FloatFormat& format) {
  const Rounded quotient = round_product(magnitude, 2 / std::numbers::pi, quarter_turns);
  const bool is_fused = tracing::current_target().fused_multiply_add;
  const std::span<const double> parts = is_fused ? format.coefficients.half_pi : format.coefficients.short_half_pi;
  Value rest = multiply_add(quotient.value, -parts[0], magnitude);
  Value lost = 0.0;
  for (const double part : parts.subspan(1)) {
    const Value next = multiply_add(quotient.value, -part, rest);
    const Value product = quotient.value * -part;
    const DoubleWord sum = unordered_exact_sum(rest, product);
    // Without fused multiply-add the parts are short, so their products are exact and `next` equals `sum.high`.
    lost = lost + (is_fused ? (sum.high - next) + multiply_add(quotient.value, -part, -product) + sum.low : sum.low);
    rest = next;
  }
  return {quotient.low_bits, {rest, lost}};
}

using Window = std::array<Value, 3>;

/// The words of 2 / pi that start `position` bits into the table. A position outside it gives arbitrary words.
Window two_over_pi_window(const Value& position, const FloatFormat& format) {
  Window window;
  std::vector<Value> words;
  for (const Bits word : format.coefficients.two_over_pi)
    words.push_back(tracing::constant_bits({position.dtype()}, word));
  // A barrel shifter: each bit of the position drops that many words from the start of the list if it is set, and
  // otherwise from the end.
  for (std::size_t step = (words.size() - window.size()) / 2; step > 0; step /= 2) {
    const Value skips = (position & (step * static_cast<std::size_t>(format.width))) != 0;
    for (std::size_t at = 0; at + step < words.size(); ++at) words[at] = select(skips, words[at + step], words[at]);
    words.resize(words.size() - step);
  }
  // The right shift is in two steps because its count may be the whole width.
  const Value left = position & (format.width - 1);
  const Value right = left ^ (format.width - 1);
  for (std::size_t at = 0; at < window.size(); ++at) window[at] = (words[at] << left) | ((words[at + 1] >> 1) >> right);
  return window;
}

/// pi / 2 times a signed two-word fraction. No float is so close to a multiple of pi / 2 that `high` has no significant
/// bits.
DoubleWord quarter_turns_to_radians(const Value& high, const Value& low, const FloatFormat& format) {
  // Work on the magnitude, whose parts cannot cancel. The one's complement is one unit too small, which is far below
  // the last bit that is kept.
  const Value sign = bitcast(bits_of(high) >> (format.width - 1), high.dtype());
  const Value magnitude = high ^ sign;
  const Bits excess = (Bits{1} << (format.width - format.precision)) - 1;
  const double unit = std::ldexp(1.0, -format.width);
  const Value head = convert(bits_of(magnitude & ~excess), format.dtype);
  const Value tail =
      multiply_add(convert(low ^ sign, format.dtype), unit, convert(bits_of(magnitude & excess), format.dtype));
  const std::span<const double> half_pi = format.coefficients.half_pi;
  const DoubleWord product = exact_sum(head, tail) * constant_pair(format.dtype, half_pi[0] * unit, half_pi[1] * unit);
  const DoubleWord radians = exact_sum(product.high, product.low);
  return {flip_sign(radians.high, high), flip_sign(radians.low, high)};
}

/// Payne and Hanek's reduction: multiplies the significand, as an integer, by only those bits of 2 / pi that reach the
/// product's last two integer bits and the start of its fraction.
Angle reduce_huge(const Value& magnitude, int quarter_turns, const FloatFormat& format) {
  const Value bits = bitcast(magnitude, unsigned_like(format.dtype));
  const Bits leading_one = Bits{1} << format.fraction_bits;
  const Value significand = (bits & (leading_one - 1)) | leading_one;
  const Value position = (bits >> format.fraction_bits) - (format.bias + format.precision / 2);
  const Window window = two_over_pi_window(position, format);

  const Value middle = significand * window[1];
  const Value low = middle + full_product(significand, window[2]).high;
  const Value carry = convert(low < middle, bits.dtype());
  const Value high = significand * window[0] + full_product(significand, window[1]).high + carry;

  // A fraction of a half or more reads as negative, and belongs to the next quadrant.
  const int integer_shift = format.width - 2;
  const Value fraction = (high << 2) | (low >> integer_shift);
  const Value quadrant = (high >> integer_shift) + (fraction >> (format.width - 1)) + quarter_turns;
  return {bits_of(quadrant), quarter_turns_to_radians(fraction, low << 2, format)};
}

/// The angle `magnitude + quarter_turns * pi / 2`. The rest is NaN if the magnitude is not finite.
Angle reduce(const Value& magnitude, int quarter_turns, const FloatFormat& format) {
  const Angle moderate = reduce_moderate(magnitude, quarter_turns, format);
  const tracing::Variable quadrant(moderate.quadrant);
  const tracing::Variable rest(moderate.rest.high);
  const tracing::Variable rest_low(moderate.rest.low);
  const Value is_huge = magnitude >= std::ldexp(1.0, huge_exponent(format));
  const Value is_finite = magnitude < std::numeric_limits<double>::infinity();
  const auto replace = [&](const Value& applies, const Angle& huge) {
    quadrant.set(select(applies, huge.quadrant, quadrant.get()));
    rest.set(select(applies, huge.rest.high, rest.get()));
    rest_low.set(select(applies, huge.rest.low, rest_low.get()));
  };
  if (magnitude.lanes() == 1 || tracing::current_target().has_vector_loops()) {
    tracing::if_then(any_lane(is_huge),
                     [&] { replace(is_huge & is_finite, reduce_huge(magnitude, quarter_turns, format)); });
  } else {
    // Without vector arithmetic, each lane would get a copy of the code, which takes long to compile. So they take
    // turns.
    tracing::if_then(any_lane(is_huge), [&] {
      const tracing::Variable waiting(select(is_huge & is_finite, magnitude, 0));
      tracing::while_loop([&] { return any_lane(waiting.get() != 0); },
                          [&] {
                            const Value all = waiting.get();
                            Value largest = extract(all, 0);
                            for (int lane = 1; lane < all.lanes(); ++lane)
                              largest = greater(largest, extract(all, lane));
                            replace(all == largest, reduce_huge(largest, quarter_turns, format));
                            waiting.set(select(all == largest, 0, all));
                          });
    });
  }
  return {quadrant.get(), {rest.get(), rest_low.get()}};
}

/// sin(magnitude + quarter_turns * pi / 2)
Value shifted_sine(const Value& magnitude, int quarter_turns) {
  const FloatFormat format(magnitude.dtype());
  const auto [quadrant, rest] = reduce(magnitude, quarter_turns, format);
  const Value r = rest.high;
  const Value z = r * r;
  const Value sine = multiply_add(r * z, polynomial(z, format.coefficients.sin), r);
  const Value cosine = multiply_add(z, polynomial(z, format.coefficients.cos), 1);
  return flip_sign(select((quadrant & 1) == 0, sine, cosine), quadrant << (format.width - 2));
}

}  // namespace

Value sin(const Value& x) { return flip_sign(shifted_sine(fabs(x), 0), x); }
Value cos(const Value& x) { return shifted_sine(fabs(x), 1); }

Value tan(const Value& x) {
  const FloatFormat format(x.dtype());
  const auto [quadrant, rest] = reduce(fabs(x), 0, format);
  const Value r = rest.high;
  const Value z = r * r;
  // The errors of a rounded rest, sine and cosine would add up to more than the bound, so each keeps a low word.
  const Value cosine_rest = z * polynomial(z, format.coefficients.cos);
  const Value sine_rest = r * z * polynomial(z, format.coefficients.sin);
  const DoubleWord sine = exact_sum(r, sine_rest + multiply_add(rest.low, cosine_rest, rest.low));
  const DoubleWord cosine = exact_sum(1, multiply_add(-r, rest.low, cosine_rest));
  const Value is_even = (quadrant & 1) == 0;
  const auto choose = [&](const DoubleWord& even, const DoubleWord& odd) {
    return DoubleWord{select(is_even, even.high, odd.high), select(is_even, even.low, odd.low)};
  };
  const Value ratio = quotient(choose(sine, cosine), choose(cosine, sine));
  return flip_sign(select(is_even, ratio, -ratio), x);
}

}  // namespace tenure::math
