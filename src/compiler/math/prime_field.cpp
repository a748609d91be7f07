#include "compiler/math/prime_field.hpp"

#include <algorithm>

#include "compiler/math/full_product.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {
namespace {

using tracing::Value;

constexpr std::uint64_t low_half = 0xffff'ffff;

Value wide(const Value& x) { return convert(x, uint64); }

/// A CPU multiplies the even lanes of two vectors into 64 bits each with one instruction. So it keeps such products as
/// two vectors, of the even and of the odd lanes, and needs no shuffle. Otherwise they are one value.
std::size_t halves_of(int lanes) { return lanes > 1 && tracing::current_target().has_vector_loops() ? 2 : 1; }

/// One of those halves of a `uint32` value, widened.
Value wide_half(const Value& x, std::size_t half, std::size_t halves) {
  if (halves == 1 || x.lanes() == 1) return wide(x);
  const Value pairs = bitcast_lanes(x, uint64);
  return half == 0 || without_splat(x).lanes() == 1 ? pairs & low_half : pairs >> 32;
}

/// The high words of the halves, as one `uint32` value.
Value high_words(const std::vector<Value>& halves) {
  if (halves.size() == 1) return convert(halves[0] >> 32, uint32);
  return bitcast_lanes((halves[0] >> 32) | (halves[1] & ~low_half), uint32);
}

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

std::optional<std::uint64_t> PrimeField::known_residue(const Value& x) const {
  const ir::Instruction& source = tracing::current_kernel()[without_splat(x).id()];
  if (source.op != ir::Op::Constant) return std::nullopt;
  return field_product(field_, source.attribute, field_inverse(field_, field_bits(field_, 1)));
}

std::optional<Value> PrimeField::scaled(const Value& x, std::uint64_t factor) const {
  const std::uint64_t p = field_.modulus;
  if (factor == 0) return constant(0, x.lanes());
  if (factor == 1) return x;
  if (factor == p - 1) return negate(x);
  if (factor <= 4) {
    const Value twice = add(x, x);
    return factor == 2 ? twice : add(twice, factor == 3 ? x : twice);
  }
  // (p - 1) / 2^k is -1 / 2^k. So with x = high * 2^k + low, x / 2^k is high - low * (p - 1) / 2^k.
  for (int k = 1; k <= field_.two_adicity(); ++k) {
    const std::uint64_t step = (p - 1) >> k;
    if (factor != step && factor != p - step) continue;
    const Value high = x >> k;
    const Value low = (x & ((std::uint64_t{1} << k) - 1)) * step;
    return factor == step ? subtract(low, high) : subtract(high, low);
  }
  if (!field_.is_montgomery()) return std::nullopt;
  return shoup_product(x, tracing::constant(uint32, factor), tracing::constant(uint32, (factor << 32) / p));
}

// The quotient by the modulus is estimated from one product, and is at most 1 too small.
Value PrimeField::shoup_product(const Value& x, const Value& factor, const Value& fraction) const {
  const Value word = before_reduction(x);
  const Value fractions = fraction.as({uint32, x.lanes()});
  std::vector<Value> estimate(halves_of(x.lanes()));
  for (std::size_t half = 0; half < estimate.size(); ++half) {
    const Value left = wide_half(word, half, estimate.size());
    estimate[half] = left * wide_half(fractions, half, estimate.size());
  }
  const Value product = word * factor;
  return below_modulus(product - high_words(estimate) * field_.modulus);
}

// Sums, differences and products all end in the lesser of a word, and that word plus or minus the modulus.
Value PrimeField::before_reduction(const Value& x) const {
  const ir::Kernel& kernel = tracing::current_kernel();
  if (kernel[x.id()].op != ir::Op::Select) return x;
  const auto [test, word, moved] = kernel[x.id()].operands;
  const ir::Instruction& move = kernel[moved];
  const bool is_reduction = kernel[test].op == ir::Op::Less && kernel[test].operands[0] == word &&
                            kernel[test].operands[1] == moved && (move.op == ir::Op::Add || move.op == ir::Op::Sub) &&
                            move.operands[0] == word && kernel[move.operands[1]].op == ir::Op::Constant &&
                            kernel[move.operands[1]].attribute == field_.modulus;
  return is_reduction ? Value::from_id(move.op == ir::Op::Add ? moved : word) : x;
}

Value PrimeField::multiply(const Value& a, const Value& b) const {
  for (const auto& [x, other] : {std::pair(a, b), std::pair(b, a)}) {
    const std::optional<std::uint64_t> factor = known_residue(other);
    if (const std::optional<Value> product = factor ? scaled(x, *factor) : std::nullopt) return *product;
    const Value scalar = without_splat(other);
    if (!field_.is_montgomery() || halves_of(x.lanes()) == 1 || scalar.lanes() > 1) continue;
    // The factor is stored as the remainder of `factor * 2^32` by the modulus, so the quotient follows from it.
    const Value fraction = scalar * (0 - inverse_word(field_.modulus));
    return shoup_product(x, high_words({wide(fraction) * field_.modulus + wide(scalar)}), fraction);
  }
  if (!field_.is_montgomery() || a.id() == b.id()) return reduce(accumulate({}, {{a, b}}));
  // One factor may be up to twice the modulus. The newer one is less likely to be needed in its reduced form too.
  const bool is_a_newer = a.id() > b.id();
  return reduce(accumulate({}, {{is_a_newer ? b : a, before_reduction(is_a_newer ? a : b)}}));
}

// In Montgomery form, an unreduced sum has in each half one word below `modulus * 2^32`, which is passed through
// `trimmed` if more will be added to it. Otherwise it is a three-word integer.

PrimeField::Unreduced PrimeField::zero_sum(int lanes) const {
  const std::size_t halves = field_.is_montgomery() ? halves_of(lanes) : 1;
  Unreduced words(field_.is_montgomery() ? halves : 3,
                  tracing::constant_bits({uint64, lanes / static_cast<int>(halves)}, 0));
  return words;
}

PrimeField::Unreduced PrimeField::accumulate(Unreduced sum, const Products& products) const {
  if (field_.is_montgomery()) {
    const __uint128_t largest_product = (field_.modulus - 1) * (field_.modulus - 1);
    const __uint128_t largest_trimmed = low_half * (field_bits(field_, 1) + 1);
    Unreduced totals = sum;
    if (sum.empty()) totals.resize(halves_of(std::max(products[0].first.lanes(), products[0].second.lanes())), 0);
    for (std::size_t half = 0; half < totals.size(); ++half) {
      Value& total = totals[half];
      __uint128_t largest = sum.empty() ? 0 : largest_trimmed;
      for (const auto& [a, b] : products) {
        if ((largest + largest_product) >> 64 != 0) {
          total = trimmed(total);
          largest = largest_trimmed;
        }
        const Value left = wide_half(a, half, totals.size());
        total = left * wide_half(b, half, totals.size()) + total;
        largest += largest_product;
      }
      if (!sum.empty() || largest >> 32 >= field_.modulus) total = trimmed(total);
    }
    return totals;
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
    // Adding a multiple of the modulus clears the low word.
    const std::uint32_t factor = 0 - inverse_word(field_.modulus);
    Unreduced cleared = sum;
    for (Value& word : cleared) {
      // As a product of 64-bit lanes, LLVM would make this AVX-512's slow `vpmullq`.
      const Value multiple = sum.size() == 1 ? wide(convert(word, uint32) * factor)
                                             : bitcast_lanes(bitcast_lanes(word, uint32) * factor, uint64) & low_half;
      word = multiple * field_.modulus + word;
    }
    return below_modulus(high_words(cleared));
  }
  // Modulo 2^64 - 2^32 + 1, the powers 2^64, 2^96 and 2^128 are 2^32 - 1, -1 and -2^32.
  const Value middle = sum[1] & low_half;
  const Value negative = (sum[1] >> 32) + sum[2] * (low_half + 1);
  const Value rest = subtract(below_modulus(sum[0]), negative);
  return add(rest, (middle << 32) - middle);
}

}  // namespace tenure::math
