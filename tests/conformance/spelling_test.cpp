// The short forms of C++: members, operators, braces and arguments by position.
#include <array>
#include <complex>
#include <iomanip>
#include <sstream>

#include "conformance/harness/device_test.hpp"

namespace tenure::test {
namespace {

TENURE_DEVICE_SUITE(Spellings);

/// As Eigen's vectors are.
struct VectorWithParts {
  using value_type = float;
  std::array<float, 2> elements;
  VectorWithParts real() const { return *this; }
  VectorWithParts imag() const { return *this; }
};
static_assert(!Element<VectorWithParts> && Element<std::complex<float>>);

template <class Number>
testing::AssertionResult holds(const Tensor& x, const Shape& shape, const std::vector<Number>& values) {
  if (x.dtype() == dtype_of<Number>() && x.shape() == shape && x.to_vector<Number>() == values)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << repr(x);
}

TEST_P(Spellings, ATensorWithNoValueCanOnlyBeAssigned) {
  std::vector<Tensor> tensors(2);
  const Tensor x = ones({2}, on_device(float32));
  EXPECT_FALSE(tensors[0].has_value());
  EXPECT_THROW(tensors[0].shape(), ValueError);
  EXPECT_THROW(tensors[0] + x, ValueError);
  EXPECT_THROW(tensors[0] += 1, ValueError);
  EXPECT_THROW(tensors[0].set(0, 1), ValueError);
  EXPECT_THROW(tensors[0].to_device(device()), ValueError);
  EXPECT_THROW(tensors[0].delete_(), ValueError);
  EXPECT_THROW(x[tensors[0]], ValueError);
  EXPECT_THROW(eval(tensors), ValueError);
  EXPECT_THROW(repr(tensors[0]), ValueError);
  tensors[0] = x;
  EXPECT_TRUE(tensors[0].has_value() && holds<float>(tensors[0], {2}, {1, 1}));
}

TEST_P(Spellings, RangesBecomeTensors) {
  const std::vector<float> vector = {1, 2, 3, 4};
  const std::array<std::int16_t, 2> array = {5, 6};
  const int plain[] = {7, 8};
  EXPECT_TRUE(holds(asarray(vector, on_device()), {4}, vector));
  EXPECT_TRUE(holds(asarray(std::span(vector), {2, 2}, on_device()), {2, 2}, vector));
  EXPECT_TRUE(holds<std::int16_t>(asarray(array, {.device = device()}), {2}, {5, 6}));
  EXPECT_TRUE(holds<float>(asarray(plain, on_device(float32)), {2}, {7, 8}));
  EXPECT_TRUE(holds<bool>(asarray(std::vector<bool>{true, false}, on_device()), {2}, {true, false}));
  EXPECT_TRUE(holds<int>(asarray(std::vector<int>(), on_device()), {0}, {}));
  EXPECT_EQ(asarray(std::vector<int>{1}, {}).shape(), Shape());
}

TEST_P(Spellings, BracesBecomeTensors) {
  using Complex = std::complex<float>;
  EXPECT_TRUE(holds<double>(asarray({1.5}, on_device()), {1}, {1.5}));
  EXPECT_TRUE(holds<double>(asarray({-1, 2.5}, on_device()), {2}, {-1, 2.5}));
  EXPECT_TRUE(holds<float>(asarray({{1.0F, 2.0F}, {3.0F, 0.1F}}, on_device()), {2, 2}, {1, 2, 3, 0.1F}));
  EXPECT_TRUE(holds<int>(asarray({{{-1}, {2}}}, on_device()), {1, 2, 1}, {-1, 2}));
  EXPECT_TRUE(holds<bool>(asarray({true, false}, on_device()), {2}, {true, false}));
  EXPECT_TRUE(holds<Complex>(asarray({Complex(1, 2), 3.0F}, on_device()), {2}, {{1, 2}, {3, 0}}));
  EXPECT_TRUE(holds<std::int8_t>(asarray({1, -128}, on_device(int8)), {2}, {1, -128}));
  EXPECT_TRUE(holds<double>(asarray({{}, {}}, on_device()), {2, 0}, {}));
  EXPECT_TRUE(holds<std::uint64_t>(asarray({0, ~std::uint64_t{2}}, on_device()), {2}, {0, ~std::uint64_t{2}}));
  EXPECT_THROW(asarray({1, 300}, on_device(int8)), OverflowError);
  EXPECT_THROW(asarray({{1, 2}, {3}}, on_device()), ValueError);
  EXPECT_THROW(asarray({{1, 2}, 3}, on_device()), ValueError);
  EXPECT_THROW(asarray({1, {2, 3}}, on_device()), ValueError);
}

TEST_P(Spellings, AnOperatorInPlaceChangesOneTensorAndKeepsItsDtype) {
  Tensor x = asarray({6, 7}, on_device(int8));
  const Tensor before = x;
  (x += 2) *= asarray({2, 3}, on_device(int64));
  x -= 1;
  x %= 20;
  x <<= 2;
  x >>= 1;
  x |= 1;
  x &= 0x1b;
  x ^= 2;
  EXPECT_TRUE(holds<std::int8_t>(x, {2}, {25, 11}));
  EXPECT_TRUE(holds<std::int8_t>(before, {2}, {6, 7}));
  EXPECT_THROW(x /= 2, TypeError);
  EXPECT_THROW(x += ones({3, 2}, on_device(int8)), ValueError);
  EXPECT_TRUE(holds<std::int8_t>(x, {2}, {25, 11}));
}

TEST_P(Spellings, MembersIndexAndRearrange) {
  const Tensor x = arange(6, on_device(int32)).reshape({2, 3});
  EXPECT_EQ(x(1, -1).item<int>(), 5);
  EXPECT_TRUE(holds<int>(x(slice(), newaxis, std::size_t{1}), {2, 1}, {1, 4}));
  EXPECT_TRUE(holds<int>(x(x > 3), {2}, {4, 5}));
  EXPECT_TRUE(holds<int>(x.T().ravel(), {6}, {0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(x(newaxis).T().shape(), Shape({3, 2, 1}));
  EXPECT_EQ(x(newaxis).mT().shape(), Shape({1, 3, 2}));
  EXPECT_TRUE(holds<float>(x(newaxis, 0).squeeze().astype(float32), {3}, {0, 1, 2}));
}

TEST_P(Spellings, AxesMayBeGivenByPosition) {
  const Tensor x = asarray({{1.0F, 5.0F}, {3.0F, 7.0F}}, on_device());
  for (const Tensor& total : {x.sum(), x.sum({}), x.sum({0, 1}), sum(x, {}), sum(x, {1, 0})})
    EXPECT_TRUE(holds<float>(total, {}, {16}));
  EXPECT_TRUE(holds<float>(sum(x, 0), {2}, {4, 12}));
  EXPECT_TRUE(holds<float>(x.mean(std::size_t{1}), {2}, {3, 5}));
  // Two numbers are two axes, and not an axis and the next of the options.
  EXPECT_TRUE(holds<float>(max(x, {0, 1}), {}, {7}));
  EXPECT_TRUE(holds<float>(var(x, {0, 1}), {}, {5}));
  EXPECT_TRUE(holds<float>(var(x, {.axis = 0, .correction = 1}), {2}, {2, 2}));
  EXPECT_TRUE(holds<float>(x.var({.axis = 0, .correction = 1}), {2}, {2, 2}));
  EXPECT_TRUE(holds<float>(x.var({.correction = 2}), {}, {10}));
  EXPECT_TRUE(holds<float>(x.min({.axis = 1, .keepdims = true}), {2, 1}, {1, 3}));
  EXPECT_TRUE(holds<float>(cumsum(x, -1), {2, 2}, {1, 6, 3, 10}));
  EXPECT_TRUE(holds<float>(take(x, 1, 1), {2}, {5, 7}));
  EXPECT_EQ(concat({x, x}, 1).shape(), Shape({2, 4}));
}

TEST(Spelling, ADtypeMayBeGivenByPosition) {
  const Tensor x = ones({3}, int32);
  for (const Tensor& made :
       {zeros({3}, float32), full({3}, 1, float32), zeros_like(x, float32), arange(3, float32), arange(1, 4, float32),
        arange(0, 6, 2, float32), asarray(x, float32), asarray({1, 2, 3}, float32),
        asarray(std::vector{1, 2, 3}, float32), asarray(std::vector{1, 2, 3}, {3}, float32), eye(3, float32)[0],
        linspace(0, 1, 3, float32)}) {
    EXPECT_EQ(made.dtype(), float32);
    EXPECT_EQ(made.shape(), Shape({3}));
  }
  EXPECT_EQ(zeros({3}, {}).dtype(), float64);
}

TEST_P(Spellings, PrintingFollowsTheStream) {
  const Tensor x = asarray({1.0 / 3, -12.5}, on_device());
  const auto printed = [](const auto&... parts) { return (std::ostringstream() << ... << parts).str(); };
  EXPECT_EQ(printed(x), to_string(x));
  EXPECT_EQ(printed(std::setprecision(3), x, x[0]), "[  0.333 -12.5  ]0.333");
  EXPECT_EQ(printed(std::setprecision(3), x[0] / 1000), "0.000333");
  EXPECT_EQ(printed(std::setprecision(17), x[slice(0, 1)]), "[0.3333333333333333]");
  EXPECT_EQ(printed(std::fixed, x, x[1]), "[  0.333333 -12.500000]-12.500000");
  EXPECT_EQ(printed(std::scientific, std::setprecision(1), x), "[ 3.3e-01 -1.2e+01]");
  EXPECT_EQ(printed(std::setprecision(2), x[0] * std::complex(1.0, 2.0)), "(0.33+0.67j)");
  EXPECT_EQ(printed(std::fixed, x[1] * 1e307), printed(std::fixed, -12.5 * 1e307));
}

}  // namespace
}  // namespace tenure::test
