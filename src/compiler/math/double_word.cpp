#include "compiler/math/double_word.hpp"

#include "compiler/math/float_parts.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {

using tracing::Value;

namespace {

/// Splits `x` into two halves that are short enough to multiply exactly. The high half is rounded, where that cannot
/// overflow, so that the low half's sign carries one extra bit. Veltkamp's splitting would overflow much sooner.
DoubleWord halves(const Value& x) {
  const std::int64_t unit = std::int64_t{1} << ((FloatFormat(x.dtype()).precision + 1) / 2);
  const Value can_round_up = fabs(x) < finfo(x.dtype()).max / 2;
  const Value high = bitcast(select(can_round_up, bits_of(x) + unit / 2, bits_of(x)) & -unit, x.dtype());
  return {high, x - high};
}

}  // namespace

DoubleWord exact_sum(const Value& larger, const Value& smaller) {
  const Value sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

DoubleWord unordered_exact_sum(const Value& a, const Value& b) {
  const Value sum = a + b;
  const Value share_of_b = sum - a;
  return {sum, (a - (sum - share_of_b)) + (b - share_of_b)};
}

DoubleWord exact_product(const Value& a, const Value& b) {
  const Value product = a * b;
  if (tracing::current_target().fused_multiply_add) return {product, multiply_add(a, b, -product)};
  const DoubleWord x = halves(a);
  const DoubleWord y = halves(b);
  Value error = x.high * y.high - product;
  error = multiply_add(x.high, y.low, error);
  error = multiply_add(x.low, y.high, error);
  return {product, multiply_add(x.low, y.low, error)};
}

DoubleWord operator*(const DoubleWord& a, const Value& b) {
  const DoubleWord product = exact_product(a.high, b);
  return {product.high, multiply_add(a.low, b, product.low)};
}

DoubleWord operator*(const DoubleWord& a, const DoubleWord& b) {
  const DoubleWord product = a * b.high;
  return {product.high, multiply_add(a.high, b.low, product.low)};
}

Value quotient(const DoubleWord& a, const DoubleWord& b) {
  const Value reciprocal = 1 / b.high;
  const Value estimate = a.high * reciprocal;
  const DoubleWord recovered = b * estimate;
  return multiply_add(((a.high - recovered.high) - recovered.low) + a.low, reciprocal, estimate);
}

}  // namespace tenure::math
