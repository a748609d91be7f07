// The functions that are composed of others, as C++ calls them. tests/python compares them with NumPy in depth.
#include <cmath>
#include "conformance/harness/device_test.hpp"
#include "tenure/detail/handle.hpp"

namespace tenure::test {
namespace {

using Numbers = std::vector<double>;

Numbers numbers_in(const Tensor& x) { return astype(x, float64).to_vector<double>(); }

class Composed : public DeviceTest {
 protected:
  static Tensor vector(const Numbers& values) { return asarray(values, {std::ssize(values)}, on_device()); }
  static Tensor counting(const Shape& shape) {
    const Tensor sizes = asarray(std::vector(shape.begin(), shape.end()), {std::ssize(shape)}, on_device());
    return reshape(arange(prod(sizes).item<std::int64_t>(), on_device()), shape);
  }
};
TENURE_DEVICE_FIXTURE(Composed, {""});

TEST_P(Composed, Statistics) {
  const Tensor x = vector({4, std::nan(""), 1, 2, 9});
  EXPECT_EQ(nanmedian(x).item<double>(), 3);
  EXPECT_EQ(numbers_in(nanquantile(x, vector({0, 0.5, 1}), {.method = "lower"})), (Numbers{1, 2, 9}));
  EXPECT_EQ(nanmean(x).item<double>(), 4);
  const auto [counts, edges] = histogram(x, {.bins = 2, .range = std::pair(0.0, 8.0)});
  EXPECT_EQ(numbers_in(counts), (Numbers{2, 1}));
  EXPECT_EQ(numbers_in(edges), (Numbers{0, 4, 8}));
  EXPECT_EQ(numbers_in(cov(counting({2, 3}))), (Numbers{1, 1, 1, 1}));
  EXPECT_THROW(quantile(x, 2), ValueError);
  EXPECT_THROW(median(x, {.axis = 1}), AxisError);
}

TEST_P(Composed, Einsum) {
  const Tensor m = counting({2, 3});
  EXPECT_EQ(numbers_in(einsum("ij,kj->ik", {m, m})), (Numbers{5, 14, 14, 50}));
  EXPECT_EQ(numbers_in(einsum("...ii", {counting({2, 2, 2})})), (Numbers{3, 11}));
  for (const char* wrong : {"ij", "ij,j", "ij,jk->ii", "i$,jk", "i..j,jk", "ij,jk", "ij,kj->z", "...,...->"})
    EXPECT_THROW(einsum(wrong, {m, m}), ValueError) << wrong;
}

TEST(EinsumPath, TakesTheFewestMultiplications) {
  using Path = std::vector<std::pair<std::int64_t, std::int64_t>>;
  EXPECT_EQ(einsum_path("ij,jk,k", {{900, 900}, {900, 900}, {900}}), (Path{{1, 2}, {0, 1}}));
  EXPECT_EQ(einsum_path("ab,bc,cd,de", {{100, 2}, {2, 3}, {3, 100}, {100, 1}}), (Path{{2, 3}, {1, 2}, {0, 1}}));
}

TEST_P(Composed, EditingAndWriting) {
  Tensor x = counting({2, 3});
  EXPECT_EQ(numbers_in(insert(x, Positions{{0, 3}}, vector({7}), {.axis = 1})),
            (Numbers{7, 0, 1, 2, 7, 7, 3, 4, 5, 7}));
  EXPECT_EQ(numbers_in(delete_(x, 1, {.axis = 1})), (Numbers{0, 2, 3, 5}));
  EXPECT_EQ(numbers_in(block({{x}, {x[0]}})), (Numbers{0, 1, 2, 3, 4, 5, 0, 1, 2}));
  EXPECT_EQ(numbers_in(array_split(ravel(x), 4)[2]), Numbers{4});
  EXPECT_EQ(numbers_in(as_strided(x, {2, 2}, {1, 3})), (Numbers{0, 3, 1, 4}));
  EXPECT_THROW(as_strided(x, {2, 2}, {3, 3}), ValueError);
  const Tensor before = x;
  fill_diagonal(x, vector({8, 9}));
  copyto(x, -1, x == 5);
  EXPECT_EQ(numbers_in(x), (Numbers{8, 1, 2, 3, 9, -1}));
  EXPECT_EQ(trace(before).item<std::int64_t>(), 4);
}

TEST_P(Composed, SampledFunctionsAndIntegers) {
  const Tensor x = vector({1, 2, 4, 8});
  EXPECT_EQ(numbers_in(gradient(x)[0]), (Numbers{1, 1.5, 3, 4}));
  EXPECT_EQ(numbers_in(interp(vector({0, 3, 9}), x, x * 2)), (Numbers{2, 6, 16}));
  EXPECT_EQ(numbers_in(convolve(x, vector({1, -1}), "same")), (Numbers{1, 1, 2, 4}));
  EXPECT_EQ(numbers_in(gcd(counting({5}) - 2, 6)), (Numbers{2, 1, 6, 1, 2}));
  EXPECT_EQ(numbers_in(cumulative_max(vector({1, 3, 2}))), (Numbers{1, 3, 3}));
  EXPECT_EQ(numbers_in(view(asarray(258, on_device(int16))[newaxis], uint8)), (Numbers{2, 1}));
}

TEST_P(Composed, AHandleKeepsItsOrderAndItsBytes) {
  const Handle x = Handle::in_order(counting({2, 3}), {1, 0});
  EXPECT_EQ(x.strides(), (Shape{8, 16}));
  EXPECT_FALSE(x.view(ravel).has_value());
  const Handle words = x.view(matrix_transpose)->view(ravel)->reinterpreted(int32);
  words.set({2}, 7);
  x.update([](const Tensor& value) { return value + 1; });
  EXPECT_EQ(numbers_in(x.value()), (Numbers{1, 2, 3, 8, 5, 6}));
  EXPECT_EQ(numbers_in(words.index({slice(0, 4)}).value()), (Numbers{1, 0, 8, 0}));
  EXPECT_TRUE(words.overlaps(x));
  EXPECT_FALSE(x.index({0}).overlaps(x.index({1})));
}

}  // namespace
}  // namespace tenure::test
