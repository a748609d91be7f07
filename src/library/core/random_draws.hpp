#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "base/dtype.hpp"

// Turns random words, which are `uint64`, into draws from a distribution. A `Word` is a Tensor or a kernel's Value, so
// both give the same numbers. The manual defines them bit for bit, and programs rely on that.

namespace tenure::core::draws {

/// A position has two words. That of the second is encrypted with this bit set.
inline constexpr std::uint64_t second_word_bit = std::uint64_t{1} << 63;
inline constexpr std::uint64_t low_half = 0xffff'ffff;
/// The largest count for `below_small`.
inline constexpr std::uint64_t most_for_one_word = low_half;

/// In [0, 1), from as many of the word's highest bits as `dtype`, `float32` or `float64`, holds.
template <class Word>
Word fraction(const Word& word, DType dtype) {
  const int bits = dtype == float32 ? 24 : 53;
  // Processors convert signed integers fastest.
  return astype(astype(word >> (64 - bits), signed_like(dtype)), dtype) * std::ldexp(1.0, -bits);
}

/// By the Box-Muller transform, from `words.first()` and `words.second()`.
template <class Words>
auto standard_normal(const Words& words, DType dtype) {
  const auto first = words.first();
  // `float32` needs only one word: 24 bits for the angle, and 40 for the radius, so that the tails are long.
  const bool is_double = dtype == float64;
  const auto tail = is_double ? 1 - fraction(first, float64) : astype((first >> 24) + 1, float32) * 0x1p-40;
  const auto turn = is_double ? fraction(words.second(), float64) : fraction(first << 40, float32);
  return sqrt(-2 * log(tail)) * cos(2 * std::numbers::pi * turn);
}

/// The 96-bit product with a factor of 32 bits, without its low 32 bits.
template <class Word, class Factor>
Word short_product(const Word& word, const Factor& factor) {
  return (word >> 32) * factor + (((word & low_half) * factor) >> 32);
}

/// The high half of the 128-bit product.
template <class Word, class Factor>
Word multiply_high(const Word& word, const Factor& factor) {
  const Word by_low = short_product(word, factor & low_half);
  const Word middle = (word & low_half) * (factor >> 32) + (by_low & low_half);
  return (word >> 32) * (factor >> 32) + (by_low >> 32) + (middle >> 32);
}

// These two scale a random fraction to [0, count). The fraction has at least 32 bits more than `count`, which bounds
// the bias without the unbounded loop of rejection sampling.

template <class Word, class Count>
Word below_small(const Word& word, const Count& count) {
  return short_product(word, count) >> 32;
}

template <class Word, class Count>
Word below_large(const Word& first, const Word& second, const Count& count) {
  const Word low = first * count;
  return multiply_high(first, count) + astype(low + multiply_high(second, count) < low, uint64);
}

}  // namespace tenure::core::draws
