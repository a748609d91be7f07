// log(exp(a) + exp(b)) is computed as the larger operand plus a small logarithm, unless those two cancel. In that case
// exp(a) + exp(b) is near 1, and its difference from 1 is computed in double-word arithmetic.
#include <array>
#include <cmath>
#include <numbers>

#include "compiler/math/arithmetic.hpp"
#include "compiler/math/double_word.hpp"
#include "compiler/math/float_parts.hpp"
#include "compiler/math/functions.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {
namespace {

using tracing::Value;

double rounded_to(DType dtype, double value) { return float_value(dtype, float_bits(dtype, value)); }

/// The error is small relative to the operands, but not necessarily relative to the sum.
DoubleWord operator+(const DoubleWord& a, const DoubleWord& b) {
  const DoubleWord sum = unordered_exact_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

/// The natural logarithm of 2 in three words.
std::array<double, 3> log_of_two(DType dtype) {
  std::array words = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, 0x1.7b57a079a1934p-111};
  if (dtype == float64) return words;
  const double first = rounded_to(dtype, words[0]);
  const double second = rounded_to(dtype, words[0] - first);
  return {first, second, (words[0] - first - second) + words[1]};
}

/// Taylor's series, for at most half of log(2) in magnitude. The late terms need only one word.
DoubleWord small_expm1(const DoubleWord& x) {
  const DType dtype = x.high.dtype();
  const int double_terms = dtype == float32 ? 7 : 13;
  const int terms = dtype == float32 ? 13 : 23;
  const auto factorial = [](int n) {
    double product = 1;
    for (int factor = 2; factor <= n; ++factor) product *= factor;
    return product;
  };
  Value tail = tracing::constant(dtype, 1 / factorial(terms));
  for (int n = terms - 1; n > double_terms; --n) tail = multiply_add(tail, x.high, 1 / factorial(n));
  DoubleWord sum = x * tail;
  for (int n = double_terms; n > 0; --n) {
    const double high = rounded_to(dtype, 1 / factorial(n));
    sum = x * (sum + constant_pair(dtype, high, std::fma(-high, factorial(n), 1) / factorial(n)));
  }
  return sum;
}

/// exp(x) - subtracted, where that is 0 or 1.
DoubleWord exp_minus(const Value& x, int subtracted) {
  const FloatFormat format(x.dtype());
  const Rounded halvings = round_product(x, std::numbers::log2e, 2 * format.bias);
  const auto [first, second, third] = log_of_two(format.dtype);
  const DoubleWord most = exact_product(halvings.value, tracing::constant(format.dtype, -first));
  const DoubleWord more = exact_product(halvings.value, tracing::constant(format.dtype, -second));
  const DoubleWord rest =
      unordered_exact_sum(x + most.high, most.low) + DoubleWord{more.high, more.low - halvings.value * third};
  const DoubleWord growth = small_expm1(unordered_exact_sum(rest.high, rest.low));

  const Scale scale = power_of_two(halvings.low_bits, format);
  const auto scaled = [&](const Value& value) { return value * scale.first * scale.second; };
  const DoubleWord sum = unordered_exact_sum(scale.first * scale.second - subtracted, scaled(growth.high));
  return {sum.high, sum.low + scaled(growth.low)};
}

}  // namespace

Value log_add_exp(const Value& a, const Value& b) {
  const Value larger = maximum(a, b);
  const Value smaller = minimum(a, b);
  // The difference of equal infinities would be NaN.
  const Value gap = select(smaller == larger, 0, smaller - larger);
  // exp would magnify the rounding of the gap, which shows where the larger operand is tiny. In that case this is the
  // exact error of the gap.
  const Value gap_error = (smaller - gap) - larger;
  const Value ratio = exp(gap);
  const Value excess = log1p(ratio + ratio * select((fabs(larger) < 1) & (ratio > 0), gap_error, 0));

  const tracing::Variable result(larger + excess);
  const Value cancels = fabs(result.get()) < excess;
  tracing::if_then(any_lane(cancels), [&] {
    const DoubleWord distance = exp_minus(larger, 1) + exp_minus(smaller, 0);
    result.set(select(cancels, log1p(distance.high + distance.low), result.get()));
  });
  return result.get();
}

}  // namespace tenure::math
