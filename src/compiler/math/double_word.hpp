#pragma once

#include "compiler/trace/value.hpp"

// Double-word ("double-double") arithmetic on traced values: pairs of floats give nearly twice a dtype's precision.

namespace tenure::math {

/// The unevaluated sum `high + low`, where `low` is much the smaller.
struct DoubleWord {
  tracing::Value high;
  tracing::Value low;
};

inline DoubleWord constant_pair(DType dtype, double high, double low) {
  return {tracing::constant(dtype, high), tracing::constant(dtype, low)};
}

/// The rounded sum and its error. `larger` must be 0, or have an exponent no less than that of `smaller`.
DoubleWord exact_sum(const tracing::Value& larger, const tracing::Value& smaller);
/// The same for operands of any sizes, at twice the cost.
DoubleWord unordered_exact_sum(const tracing::Value& a, const tracing::Value& b);
/// The rounded product and its error, unless either overflows or underflows.
DoubleWord exact_product(const tracing::Value& a, const tracing::Value& b);

DoubleWord operator*(const DoubleWord& a, const tracing::Value& b);
DoubleWord operator*(const DoubleWord& a, const DoubleWord& b);
/// Rounded to one word.
tracing::Value quotient(const DoubleWord& a, const DoubleWord& b);

}  // namespace tenure::math
