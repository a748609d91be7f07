#pragma once

#include "compiler/trace/value.hpp"

// Widening multiplication of traced unsigned integers: two words in, and the low and high words of the product out.

namespace tenure::math {

struct FullProduct {
  tracing::Value low;
  tracing::Value high;
};

/// Both words of the product of two unsigned words.
inline FullProduct full_product(const tracing::Value& a, const tracing::Value& b) {
  // Scalars have an instruction for this. In a vector, the wider lanes would take twice the registers.
  if (a.dtype() == uint32 && a.lanes() == 1 && b.lanes() == 1) {
    const tracing::Value wide = convert(a, uint64) * convert(b, uint64);
    return {convert(wide, uint32), convert(wide >> 32, uint32)};
  }
  const int half = bit_width(a.dtype()) / 2;
  const Bits mask = (Bits{1} << half) - 1;
  const tracing::Value a_low = a & mask;
  const tracing::Value b_low = b & mask;
  const tracing::Value a_high = a >> half;
  const tracing::Value b_high = b >> half;
  const tracing::Value lows = a_low * b_low;
  const tracing::Value first = a_high * b_low + (lows >> half);
  const tracing::Value second = a_low * b_high + (first & mask);
  return {(second << half) | (lows & mask), a_high * b_high + (first >> half) + (second >> half)};
}

}  // namespace tenure::math
