// KoalaBear's NTT and Poseidon2 as one would write them by hand for x86's widest vectors, on one core. bench/proofs.py
// compiles it. All words are in Montgomery's form.
#include <immintrin.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace {

#ifdef __AVX512F__
constexpr std::size_t lanes = 16;
#else
constexpr std::size_t lanes = 8;
#endif

using Words = std::uint32_t __attribute__((vector_size(4 * lanes)));
using Pairs = std::uint64_t __attribute__((vector_size(4 * lanes)));

constexpr std::uint32_t modulus = 0x7f00'0001;
constexpr std::uint32_t inverse_modulus = 0x8100'0001;

Pairs even_products(Pairs a, Pairs b) {
#ifdef __AVX512F__
  return reinterpret_cast<Pairs>(_mm512_mul_epu32(reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b)));
#else
  return reinterpret_cast<Pairs>(_mm256_mul_epu32(reinterpret_cast<__m256i>(a), reinterpret_cast<__m256i>(b)));
#endif
}

Words least(Words a, Words b) { return a < b ? a : b; }
Words add(Words a, Words b) { return least(a + b, a + b - modulus); }
Words subtract(Words a, Words b) { return least(a - b, a - b + modulus); }

Words multiply(Words a, Words b) {
  const auto reduced = [](Pairs product) {
    return product - even_products(even_products(product, Pairs{} + inverse_modulus), Pairs{} + modulus);
  };
  const auto left = reinterpret_cast<Pairs>(a);
  const auto right = reinterpret_cast<Pairs>(b);
  const auto high = reinterpret_cast<Words>(reduced(even_products(left, right)) >> 32 |
                                            reduced(even_products(left >> 32, right >> 32)));
  return least(high, high + modulus);
}

Words load(const std::uint32_t* from) {
  Words words;
  std::memcpy(&words, from, sizeof words);
  return words;
}

void store(std::uint32_t* to, Words words) { std::memcpy(to, &words, sizeof words); }

using State = std::array<Words, 16>;

Words cube(Words x) { return multiply(multiply(x, x), x); }
Words twice(Words x) { return add(x, x); }
Words halved(Words x, int times) { return subtract(x >> times, (x & ((1U << times) - 1)) * ((modulus - 1) >> times)); }

[[gnu::always_inline]] inline void mix(State& s) {
  for (std::size_t i = 0; i < 16; i += 4) {
    const Words low = add(s[i], s[i + 1]);
    const Words high = add(s[i + 2], s[i + 3]);
    const Words first = add(add(low, high), s[i + 1]);
    const Words second = add(add(low, high), s[i + 3]);
    s[i + 1] = add(first, twice(s[i + 2]));
    s[i + 3] = add(second, twice(s[i]));
    s[i] = add(first, low);
    s[i + 2] = add(second, high);
  }
  for (std::size_t i = 0; i < 4; ++i) {
    const Words sum = add(add(s[i], s[i + 4]), add(s[i + 8], s[i + 12]));
    for (std::size_t j = i; j < 16; j += 4) s[j] = add(s[j], sum);
  }
}

void full_rounds(State& s, const std::uint32_t* constants) {
  for (int round = 0; round < 4; ++round) {
    for (Words& x : s) x = cube(add(x, Words{} + *constants++));
    mix(s);
  }
}

void partial_rounds(State& s, const std::uint32_t* constants) {
  for (int round = 0; round < 20; ++round) {
    s[0] = cube(add(s[0], Words{} + constants[round]));
    std::array<Words, 4> sums{};
    for (std::size_t i = 0; i < 4; ++i) sums[i] = add(add(add(s[i + 4], s[i + 8]), s[i + 12]), s[i]);
    const Words sum = add(add(add(sums[1], sums[2]), sums[3]), sums[0]);
    s = {subtract(sum, twice(s[0])),
         add(sum, s[1]),
         add(sum, twice(s[2])),
         add(sum, halved(s[3], 1)),
         add(sum, add(twice(s[4]), s[4])),
         add(sum, twice(twice(s[5]))),
         subtract(sum, halved(s[6], 1)),
         subtract(sum, add(twice(s[7]), s[7])),
         subtract(sum, twice(twice(s[8]))),
         add(sum, halved(s[9], 8)),
         add(sum, halved(s[10], 3)),
         add(sum, halved(s[11], 24)),
         subtract(sum, halved(s[12], 8)),
         subtract(sum, halved(s[13], 3)),
         subtract(sum, halved(s[14], 4)),
         subtract(sum, halved(s[15], 24))};
  }
}

}  // namespace

/// Transforms the columns of a matrix into bit-reversed order. The recursion is depth first, so most of it stays in the
/// caches. `roots` has the first `rows / 2` powers of the root of unity at every `step`th place.
extern "C" void ntt(const std::uint32_t* from, std::uint32_t* to, std::size_t rows, std::size_t columns,
                    const std::uint32_t* roots, std::size_t step) {
  const std::size_t half = rows / 2 * columns;
  for (std::size_t row = 0; row < rows / 2; ++row) {
    const Words root = Words{} + roots[row * step];
    for (std::size_t at = row * columns; at < (row + 1) * columns; at += lanes) {
      const Words a = load(from + at);
      const Words b = load(from + half + at);
      store(to + at, add(a, b));
      store(to + half + at, row == 0 ? subtract(a, b) : multiply(a - b + modulus, root));
    }
  }
  if (rows == 2) return;
  ntt(to, to, rows / 2, columns, roots, 2 * step);
  ntt(to + half, to + half, rows / 2, columns, roots, 2 * step);
}

/// Permutes rows of 16 words, with a row in each lane. The constants are in the order of the rounds.
extern "C" void poseidon2(const std::uint32_t* from, std::uint32_t* to, std::size_t rows,
                          const std::uint32_t* constants) {
  for (std::size_t first = 0; first < 16 * rows; first += 16 * lanes) {
    State s;
    for (std::size_t at = 0; at < 16 * lanes; ++at) s[at % 16][at / 16] = from[first + at];
    mix(s);
    full_rounds(s, constants);
    partial_rounds(s, constants + 64);
    full_rounds(s, constants + 84);
    for (std::size_t at = 0; at < 16 * lanes; ++at) to[first + at] = s[at % 16][at / 16];
  }
}
