// What only C++ has of the fields. The Python suite checks their arithmetic against Python's integers.
#include <cstring>

#include "conformance/harness/device_test.hpp"
#include "tenure/kernel.hpp"

namespace tenure::test {
namespace {

using Words = std::vector<std::uint32_t>;

constexpr std::uint64_t modulus = (1U << 31) - (1U << 24) + 1;

Words in_montgomery_form(Words words) {
  for (std::uint32_t& word : words) word = static_cast<std::uint32_t>((std::uint64_t{word} << 32) % modulus);
  return words;
}

Words read(const Tensor& x) { return canonical(x).to_vector<std::uint32_t>(); }

TENURE_DEVICE_SUITE(Fields);

TEST_P(Fields, KnownAnswers) {
  const Tensor v = asarray(Words{1, 2, 3, 4}, {4}, on_device(koalabear));
  const Tensor z = asarray(Words{2, 3}, {2}, on_device(koalabear));
  EXPECT_EQ(read(1 / v[1]), Words{1065353217});
  EXPECT_EQ(read(from_coefficients(v) * from_coefficients(v + 4)), (Words{188, 172, 130, 60}));
  EXPECT_EQ(read(mle::partial_lagrange(z)), (Words{2, modulus - 3, modulus - 4, 6}));
  EXPECT_EQ(read(mle::evaluate(v, z)), Words{8});
  EXPECT_EQ(read(mle::fix_last_variable(v, 3)), (Words{4, 6}));
  EXPECT_EQ(read(mle::fold(v, 5)), (Words{11, 23}));
  EXPECT_THROW(v.to_vector<std::uint32_t>(), TypeError);
}

TEST_P(Fields, ATraceIsExtendedAndCommittedTo) {
  const Tensor coefficients = asarray(Words{1, 2, 3, 4}, {4, 1}, on_device(koalabear));
  const Tensor extended = low_degree_extension(ntt(coefficients, {.axis = 0}), 2, {.axis = 0, .shift = 10});
  const MerkleTree tree = merkle_tree(extended);
  const auto [row, path] = tree.open(0);
  EXPECT_EQ(read(row), Words{4321});
  EXPECT_TRUE(tree.verify(0, row, path).item<bool>());
  EXPECT_FALSE(tree.verify(0, row + 1, path).item<bool>());

  Poseidon2Constants constants = poseidon2_constants(koalabear, 16);
  constants.internal[0] = modulus;
  EXPECT_THROW(merkle_tree(extended, {.compression = constants}), ValueError);
}

TEST_P(Fields, MemoryIsInMontgomeryFormAndBytesAreCanonical) {
  const Words plain = {1, 2, 3, 4, 5, 6, 7, modulus - 1};
  Words kept = in_montgomery_form(plain);
  const Tensor lent = from_pointer(kept.data(), koalabear4, {2}, {.frozen = true});
  EXPECT_EQ(data_pointer(lent), kept.data());
  WritableBuffer staging({2}, koalabear4, {device(), MemorySpace::PinnedHost});
  std::memcpy(staging.data(), kept.data(), staging.size_bytes());
  const Tensor x = std::move(staging).freeze();
  EXPECT_EQ(read(x), plain);

  const Tensor total = (x + lent.to_device(device())).to_device(Device("cpu"));
  const Words doubled = {2, 4, 6, 8, 10, 12, 14, modulus - 2};
  EXPECT_EQ(std::memcmp(data_pointer(total), in_montgomery_form(doubled).data(), 32), 0);
  Words bytes(8);
  total.to_bytes(std::as_writable_bytes(std::span(bytes)));
  EXPECT_EQ(bytes, doubled);
  EXPECT_EQ(read(from_bytes(std::as_bytes(std::span(bytes)), koalabear4, {2}, on_device()) - x), plain);
}

TEST_P(Fields, AScanWithAnOperatorOfOnesOwn) {
  if (is_pjrt()) GTEST_SKIP() << "pjrt runs no user's kernel";
  // The maps x -> 3x + i, one after another.
  constexpr std::uint32_t count = 1500;
  Words maps;
  Words expected;
  std::uint64_t scale = 1;
  std::uint64_t shift = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    maps.insert(maps.end(), {3, i});
    scale = 3 * scale % modulus;
    shift = (3 * shift + i) % modulus;
    expected.insert(expected.end(), {static_cast<std::uint32_t>(scale), static_cast<std::uint32_t>(shift)});
  }
  const Tensor x = asarray(maps, {count, 2}, on_device(koalabear));
  const auto then = [](const lang::Value& f, const lang::Value& g) {
    return lang::vector({f[0] * g[0], f[1] * g[0] + g[1]});
  };
  EXPECT_EQ(read(associative_scan(x, then)), expected);
  EXPECT_EQ(read(associative_reduce(x, then)), Words(expected.end() - 2, expected.end()));
}

}  // namespace
}  // namespace tenure::test
