#pragma once

#include "compiler/trace/value.hpp"

namespace tenure::math {

struct FullProduct {
  dsl::Value low;
  dsl::Value high;
};

/// Both words of the product of two unsigned words, from products of their halves.
inline FullProduct full_product(const dsl::Value& a, const dsl::Value& b) {
  const int half = bit_width(a.dtype()) / 2;
  const Bits mask = (Bits{1} << half) - 1;
  const dsl::Value a_low = a & mask;
  const dsl::Value b_low = b & mask;
  const dsl::Value a_high = a >> half;
  const dsl::Value b_high = b >> half;
  const dsl::Value lows = a_low * b_low;
  const dsl::Value first = a_high * b_low + (lows >> half);
  const dsl::Value second = a_low * b_high + (first & mask);
  return {(second << half) | (lows & mask), a_high * b_high + (first >> half) + (second >> half)};
}

}  // namespace tenure::math
