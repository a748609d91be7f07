#pragma once

#include "compiler/trace/value.hpp"

// Widening multiplication of traced unsigned integers: two words in, and the low and high words of the product out.

namespace tenure::math {

struct FullProduct {
  trace::Value low;
  trace::Value high;
};

/// Both words of the product of two unsigned words, from products of their halves.
inline FullProduct full_product(const trace::Value& a, const trace::Value& b) {
  const int half = bit_width(a.dtype()) / 2;
  const Bits mask = (Bits{1} << half) - 1;
  const trace::Value a_low = a & mask;
  const trace::Value b_low = b & mask;
  const trace::Value a_high = a >> half;
  const trace::Value b_high = b >> half;
  const trace::Value lows = a_low * b_low;
  const trace::Value first = a_high * b_low + (lows >> half);
  const trace::Value second = a_low * b_high + (first & mask);
  return {(second << half) | (lows & mask), a_high * b_high + (first >> half) + (second >> half)};
}

}  // namespace tenure::math
