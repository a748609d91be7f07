#pragma once

#include "compiler/trace/value.hpp"

// Double-word ("double-double") arithmetic on traced values: pairs of floats give nearly twice a dtype's precision.

namespace tenure::math {

/// The unevaluated sum `high + low`, where `low` is much the smaller.
struct DoubleWord {
  trace::Value high;
  trace::Value low;
};

inline DoubleWord constant_pair(DType dtype, double high, double low) {
  return {trace::constant(dtype, high), trace::constant(dtype, low)};
}

/// The rounded sum and its error. `larger` must be 0, or have an exponent no less than that of `smaller`.
DoubleWord exact_sum(const trace::Value& larger, const trace::Value& smaller);
/// The same for operands of any sizes, at twice the cost.
DoubleWord unordered_exact_sum(const trace::Value& a, const trace::Value& b);
/// The rounded product and its error, unless either overflows or underflows.
DoubleWord exact_product(const trace::Value& a, const trace::Value& b);

DoubleWord operator*(const DoubleWord& a, const trace::Value& b);
DoubleWord operator*(const DoubleWord& a, const DoubleWord& b);
/// Rounded to one word.
trace::Value quotient(const DoubleWord& a, const DoubleWord& b);

}  // namespace tenure::math
