#include "conformance/harness/device_test.hpp"

namespace tenure::test {
namespace {

using reference::vector_of;

Array filled(DType dtype, const Shape& shape, Number value) {
  return reference::broadcast({dtype, {}, {value}}, shape);
}

TENURE_DEVICE_TABLE_SUITE(EveryCreatedDType, dtype_names());

TEST_P(EveryCreatedDType, ValuesComeBackUnchanged) {
  const Twin x = twin(edge_values(row_dtype()));
  EXPECT_EQ(x.tensor.device(), device());
  EXPECT_TRUE(matches(x));
  EXPECT_TRUE(matches(x.tensor.to_device(Device("cpu")).to_device(device()), x.host));
}

TEST_P(EveryCreatedDType, Constants) {
  const DType dtype = row_dtype();
  const Shape shape = {3, 5};
  const Tensor model = integers(dtype, shape).tensor;
  Batch batch;
  batch.add("zeros", {zeros(shape, on_device(dtype)), filled(dtype, shape, 0)});
  batch.add("ones", {ones(shape, on_device(dtype)), filled(dtype, shape, 1)});
  batch.add("full", {full(shape, 7, on_device(dtype)), filled(dtype, shape, dtype == bool_ ? 1 : 7)});
  batch.add("zeros_like", {zeros_like(model), filled(dtype, shape, 0)});
  batch.add("ones_like", {ones_like(model), filled(dtype, shape, 1)});
  batch.add("full_like", {full_like(model, true), filled(dtype, shape, 1)});
  batch.add("eye", {eye(2, 3, {.dtype = dtype, .device = device()}), {dtype, {2, 3}, {1, 0, 0, 0, 1, 0}}});
  EXPECT_TRUE(batch.matches());
  for (const Tensor& blank : {empty(shape, on_device(dtype)), empty_like(model)}) {
    EXPECT_EQ(blank.device(), device());
    EXPECT_EQ(download(blank).dtype, dtype);
    EXPECT_EQ(blank.shape(), shape);
  }
}

TENURE_DEVICE_SUITE(Creation);

TEST_P(Creation, DefaultDTypes) {
  EXPECT_TRUE(matches(zeros({2}, on_device()), filled(float64, {2}, 0)));
  EXPECT_TRUE(matches(ones({}, on_device()), filled(float64, {}, 1)));
  EXPECT_TRUE(matches(full({2}, -3, on_device()), filled(int64, {2}, -3)));
  EXPECT_TRUE(matches(full({2}, true, on_device()), filled(bool_, {2}, 1)));
  EXPECT_TRUE(matches(full({2, 0}, 0.5, on_device()), filled(float64, {2, 0}, 0.5)));
  EXPECT_TRUE(matches(asarray(0.1, on_device()), filled(float64, {}, 0.1)));
  EXPECT_TRUE(matches(asarray(5, on_device(uint8)), filled(uint8, {}, 5)));
  EXPECT_TRUE(matches(ones_like(integers(int8, {2}).tensor, {.dtype = float32}), filled(float32, {2}, 1)));
}

TEST_P(Creation, FullKeepsSpecialValues) {
  for (const double value : {nan, inf, -0.0, 0x1p-149}) {
    EXPECT_TRUE(matches(full({19}, value, on_device(float32)), filled(float32, {19}, value)));
  }
  const auto most = std::numeric_limits<std::uint64_t>::max();
  EXPECT_EQ(full({}, most, on_device(uint64)).item<std::uint64_t>(), most);
}

TEST_P(Creation, AConstantIsNotAWeakScalar) {
  EXPECT_EQ((integers(float32, {3}).tensor * asarray(2.0, on_device())).dtype(), float64);
}

TEST_P(Creation, AsarrayTakesASnapshot) {
  std::vector<float> values(100'000, 1.0F);
  const Tensor x = asarray(std::span(values), {100'000}, on_device());
  values.assign(values.size(), 2.0F);
  EXPECT_EQ(sum(x).item<float>(), 100'000);
}

TEST_P(Creation, AsarrayConverts) {
  const Tensor x = asarray(std::vector{1.5, -2.5}, {2}, on_device(int16));
  EXPECT_TRUE(matches(x, vector_of(int16, {1, -2})));
  EXPECT_TRUE(matches(asarray(x), vector_of(int16, {1, -2})));
  EXPECT_TRUE(matches(asarray(x, {.dtype = float32}), vector_of(float32, {1, -2})));
  EXPECT_EQ(asarray(x).device(), device());
  EXPECT_EQ(asarray(x, {.device = Device("cpu")}).device(), Device("cpu"));
}

TEST_P(Creation, PendingViewsMoveBetweenDevices) {
  const Twin x = (integers(int32, {30, 40}) + 1).transpose().index({every(-3)});
  EXPECT_TRUE(matches(x.tensor.to_device(Device("cpu")), x.host));
}

TEST_P(Creation, Arange) {
  EXPECT_TRUE(matches(arange(4, on_device()), vector_of(int64, {0, 1, 2, 3})));
  EXPECT_TRUE(matches(arange(-2, 1, on_device()), vector_of(int64, {-2, -1, 0})));
  EXPECT_TRUE(matches(arange(10, 0, -4, on_device(uint8)), vector_of(uint8, {10, 6, 2})));
  EXPECT_TRUE(matches(arange(5, 2, on_device()), vector_of(int64, {})));
  EXPECT_TRUE(matches(arange(2.5, on_device()), vector_of(float64, {0, 1, 2})));
  EXPECT_TRUE(matches(arange(1, 0, -0.25, on_device(float32)), vector_of(float32, {1, 0.75, 0.5, 0.25})));
  EXPECT_TRUE(matches(arange(0, 0.35, 0.1, on_device()), vector_of(float64, {0, 0.1, 0.2, 0.1 * 3})));
}

TEST_P(Creation, ArangeOfIntegersIsExact) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  EXPECT_TRUE(matches(arange(most - 2, most, on_device()), vector_of(int64, {most - 2, most - 1})));
  EXPECT_TRUE(matches(arange(-most, most, most, on_device()), vector_of(int64, {-most, 0})));
}

TEST_P(Creation, ArangeThroughViewsAndReductions) {
  const Twin x = {arange(6000, on_device()), reference::generate(int64, {6000}, [](std::int64_t at) { return at; })};
  EXPECT_TRUE(matches(x.reshape({60, 100}).transpose().index({every(-3), slice(5, 50)})));
  EXPECT_TRUE(matches(x.reshape({60, 100}).reduce(Fold::Sum, 0)));
  EXPECT_TRUE(matches(x.index({every(-7)}).cumulative_sum(0)));
}

TEST_P(Creation, Linspace) {
  const LinspaceOptions here = {.device = device()};
  EXPECT_TRUE(matches(linspace(1, 2, 5, here), vector_of(float64, {1, 1.25, 1.5, 1.75, 2})));
  EXPECT_TRUE(matches(linspace(2, 3, 1, here), vector_of(float64, {2})));
  EXPECT_TRUE(matches(linspace(2, 3, 0, here), vector_of(float64, {})));
  EXPECT_TRUE(matches(linspace(2, 1, 4, {float32, device(), false}), vector_of(float32, {2, 1.75, 1.5, 1.25})));
  EXPECT_TRUE(matches(linspace(-1, 1, 4, {int32, device()}), vector_of(int32, {-1, -1, 0, 1})));
  // 49 steps of 1 / 49 fall short of 1.
  EXPECT_EQ(linspace(0, 1, 50, here)[-1].item<double>(), 1);
}

TEST_P(Creation, DiagonalsAndTriangles) {
  constexpr std::int64_t rows = 5;
  constexpr std::int64_t columns = 19;
  const Twin x = reals(float32, {2, rows, columns});
  const auto diagonal = [](std::int64_t at) { return at % columns - at / columns % rows; };
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  for (const std::int64_t k : Shape{0, 2, -1, 18, 19, -5, most, -most}) {
    const auto expected = [&](const Shape& shape, const std::function<Number(std::int64_t)>& element) {
      return reference::generate(float32, shape, element);
    };
    EXPECT_TRUE(matches(eye(rows, columns, {k, float32, device()}),
                        expected({rows, columns}, [&](std::int64_t at) { return diagonal(at) == k ? 1 : 0; })));
    EXPECT_TRUE(matches(tril(x.tensor, {k}),
                        expected(x.host.shape, [&](std::int64_t at) { return diagonal(at) <= k ? x.host[at] : 0; })));
    EXPECT_TRUE(matches(triu(x.tensor, {k}),
                        expected(x.host.shape, [&](std::int64_t at) { return diagonal(at) >= k ? x.host[at] : 0; })));
  }
  EXPECT_TRUE(matches(eye(2, std::nullopt, {.device = device()}), {float64, {2, 2}, {1, 0, 0, 1}}));
  EXPECT_TRUE(matches(tril(full({2, 2}, nan, on_device())), {float64, {2, 2}, {nan, 0, nan, nan}}));
  EXPECT_TRUE(matches(triu(full({2, 2}, true, on_device())), {bool_, {2, 2}, {1, 1, 0, 1}}));
}

TEST_P(Creation, Meshgrid) {
  const Twin x = integers(int32, {2}, 0, 999);
  const Twin y = integers(int32, {3}, 0, 999);
  const Twin z = integers(int32, {4}, 0, 999);
  const std::vector<Tensor> xy = meshgrid({x.tensor, y.tensor, z.tensor});
  ASSERT_EQ(xy.size(), 3U);
  EXPECT_TRUE(matches(xy[0], x.reshape({1, 2, 1}).broadcast({3, 2, 4}).host));
  EXPECT_TRUE(matches(xy[1], y.reshape({3, 1, 1}).broadcast({3, 2, 4}).host));
  EXPECT_TRUE(matches(xy[2], z.broadcast({3, 2, 4}).host));
  const std::vector<Tensor> ij = meshgrid({x.tensor, y.tensor}, {.indexing = "ij"});
  ASSERT_EQ(ij.size(), 2U);
  EXPECT_TRUE(matches(ij[0], x.reshape({2, 1}).broadcast({2, 3}).host));
  EXPECT_TRUE(matches(ij[1], y.broadcast({2, 3}).host));
  EXPECT_TRUE(matches(meshgrid({x.tensor}).at(0), x.host));
}

}  // namespace
}  // namespace tenure::test
