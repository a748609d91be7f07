#include "compiler/math/prime_field.hpp"

#include "compiler/math/full_product.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {
namespace {

using tracing::Value;

constexpr std::uint64_t low_half = 0xffff'ffff;

Value wide(const Value& x) { return convert(x, uint64); }
Value high_word(const Value& x) { return convert(x >> 32, uint32); }

/// The inverse of an odd number modulo 2^32. The first guess has three correct bits, and each Newton step doubles that.
std::uint32_t inverse_word(std::uint64_t odd) {
  std::uint64_t inverse = odd;
  for (int step = 0; step < 4; ++step) inverse *= 2 - odd * inverse;
  return static_cast<std::uint32_t>(inverse);
}

}  // namespace

Value PrimeField::constant(std::uint64_t integer, int lanes) const {
  return tracing::constant_bits({field_.word(), lanes}, field_bits(field_, integer));
}

Value PrimeField::below_modulus(const Value& x) const { return lesser(x, x - field_.modulus); }

Value PrimeField::trimmed(const Value& sum) const {
  const Value high = (sum >> 32) * field_bits(field_, 1);
  return high + (sum & low_half);
}

Value PrimeField::from_integer(const Value& integer) const {
  const DType dtype = integer.dtype();
  if (dtype == bool_) return select(integer, constant(1), constant(0));
  if (is_signed(dtype)) {
    const Value is_negative = integer < 0;
    const Value bits = bitcast(integer, unsigned_like(dtype));
    const Value size = from_integer(select(is_negative, -bits, bits));
    return select(is_negative, negate(size), size);
  }
  const Value word = wide(integer);
  if (!field_.is_montgomery()) return below_modulus(word);
  const std::uint64_t radix = field_bits(field_, 1);
  const Value low = (word & low_half) * field_bits(field_, radix);
  return reduce({dtype != uint64 ? low : trimmed(low + (word >> 32) * field_bits(field_, radix * radix))});
}

Value PrimeField::to_integer(const Value& x) const { return field_.is_montgomery() ? reduce({wide(x)}) : x; }

Value PrimeField::add(const Value& a, const Value& b) const {
  return field_.is_montgomery() ? below_modulus(a + b) : subtract(a, field_.modulus - b);
}

Value PrimeField::subtract(const Value& a, const Value& b) const {
  const Value difference = a - b;
  const Value raised = difference + field_.modulus;
  return field_.is_montgomery() ? lesser(difference, raised) : select(a < b, raised, difference);
}

// In Montgomery form, an unreduced sum is one word below `modulus * 2^32`, which is passed through `trimmed` if more
// will be added to it. Otherwise it is a three-word integer.

PrimeField::Unreduced PrimeField::zero_sum(int lanes) const {
  Unreduced words(field_.is_montgomery() ? 1 : 3, tracing::constant_bits({uint64, lanes}, 0));
  return words;
}

PrimeField::Unreduced PrimeField::accumulate(Unreduced sum, const Products& products) const {
  if (field_.is_montgomery()) {
    const __uint128_t largest_product = (field_.modulus - 1) * (field_.modulus - 1);
    const __uint128_t largest_trimmed = low_half * (field_bits(field_, 1) + 1);
    __uint128_t largest = sum.empty() ? 0 : largest_trimmed;
    Value total = sum.empty() ? Value(0) : sum[0];
    for (const auto& [a, b] : products) {
      if ((largest + largest_product) >> 64 != 0) {
        total = trimmed(total);
        largest = largest_trimmed;
      }
      const Value left = wide(a);
      total = left * wide(b) + total;
      largest += largest_product;
    }
    return {sum.empty() && largest >> 32 < field_.modulus ? total : trimmed(total)};
  }
  for (const auto& [a, b] : products) {
    const auto [low, high] = full_product(a, b);
    if (sum.empty()) {
      sum = {low, high, 0};
      continue;
    }
    sum[0] = sum[0] + low;
    // The high half of a product has room for a carry.
    const Value carried = high + wide(sum[0] < low);
    sum[1] = sum[1] + carried;
    sum[2] = sum[2] + wide(sum[1] < carried);
  }
  return sum;
}

Value PrimeField::reduce(const Unreduced& sum) const {
  if (field_.is_montgomery()) {
    const Value multiple = wide(convert(sum[0], uint32) * inverse_word(field_.modulus)) * field_.modulus;
    const Value high = high_word(sum[0]);
    return subtract(high, high_word(multiple));
  }
  // Modulo 2^64 - 2^32 + 1, the powers 2^64, 2^96 and 2^128 are 2^32 - 1, -1 and -2^32.
  const Value middle = sum[1] & low_half;
  const Value negative = (sum[1] >> 32) + sum[2] * (low_half + 1);
  const Value rest = subtract(below_modulus(sum[0]), negative);
  return add(rest, (middle << 32) - middle);
}

}  // namespace tenure::math
