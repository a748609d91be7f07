// The correction of loose quotients and roots, on the CPU: the one device that is sure to fuse a multiply-add.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "internal/test_backend.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

template <class Float>
Tensor upload_floats(runtime::Context& context, const std::vector<Float>& values) {
  Tensor x = resident(context, dtype_of<Float>(), {std::ssize(values)});
  std::memcpy(const_cast<void*>(data_pointer(x)), values.data(), values.size() * sizeof(Float));
  return x;
}

template <class Float, class Word>
void expect_correct_rounding() {
  using Limits = std::numeric_limits<Float>;
  std::vector<Float> edges = {
      0, 1, 3, 6, 2 - Limits::epsilon(), 1 + Limits::epsilon(), Limits::infinity(), Limits::quiet_NaN()};
  for (const Float scale : {Limits::denorm_min(), Limits::min(), Limits::max() / 16}) {
    for (const int factor : {1, 3, 9, 15, 16}) edges.push_back(scale * static_cast<Float>(factor));
  }
  std::vector<Float> a;
  std::vector<Float> b;
  for (const Float x : edges) {
    for (const Float y : edges) {
      a.insert(a.end(), {x, -x, x});
      b.insert(b.end(), {y, y, -y});
    }
  }
  std::mt19937_64 random(1);
  while (a.size() < 300'000) {
    a.push_back(std::bit_cast<Float>(static_cast<Word>(random())));
    b.push_back(std::bit_cast<Float>(static_cast<Word>(random())));
  }

  auto backend = std::make_unique<ForwardingBackend>();
  backend->own_properties.target.exact_division = false;
  TestContext context(Device("cpu"), std::move(backend));
  const std::vector<Float> quotients =
      (upload_floats(context, a) / upload_floats(context, b)).template to_vector<Float>();
  const std::vector<Float> roots = sqrt(upload_floats(context, a)).template to_vector<Float>();
  const auto is_same = [](Float x, Float y) {
    return std::bit_cast<Word>(x) == std::bit_cast<Word>(y) || (std::isnan(x) && std::isnan(y));
  };
  for (std::size_t i = 0; i < a.size(); ++i) {
    ASSERT_TRUE(is_same(quotients[i], a[i] / b[i])) << a[i] << " / " << b[i] << " gave " << quotients[i];
    ASSERT_TRUE(is_same(roots[i], std::sqrt(a[i]))) << "the root of " << a[i] << " gave " << roots[i];
  }

  // Quotients by one divisor share its reciprocal. That is given up for a whole vector if one lane is extreme, so each
  // pair fills a vector, and moderate pairs follow.
  constexpr std::size_t max_lanes = 32;
  std::vector<Float> dividends;
  std::vector<Float> divisors;
  for (std::size_t i = 0; i < 12'000; ++i) {
    dividends.insert(dividends.end(), max_lanes, a[i]);
    divisors.insert(divisors.end(), max_lanes, b[i]);
  }
  std::uniform_real_distribution<Float> moderate(-4, 4);
  while (dividends.size() < 600'000) {
    dividends.push_back(moderate(random));
    divisors.push_back(moderate(random));
  }
  const Tensor x = upload_floats(context, dividends);
  const Tensor y = upload_floats(context, divisors);
  const std::vector<Tensor> shared = {x / y, x * 3 / y, x * -5 / y, x * 7 / y};
  eval(shared);
  for (std::size_t which = 0; const int factor : {1, 3, -5, 7}) {
    const std::vector<Float> found = shared[which++].template to_vector<Float>();
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Float dividend = dividends[i] * static_cast<Float>(factor);
      ASSERT_TRUE(is_same(found[i], dividend / divisors[i]))
          << dividend << " / " << divisors[i] << " gave " << found[i];
    }
  }
}

TEST(CorrectedDivision, RoundsFloat32ToTheNearest) { expect_correct_rounding<float, std::uint32_t>(); }
TEST(CorrectedDivision, RoundsFloat64ToTheNearest) { expect_correct_rounding<double, std::uint64_t>(); }

}  // namespace
}  // namespace tenure::testing
