#include <algorithm>
#include <cmath>
#include <numeric>

#include "conformance/harness/device_test.hpp"

namespace tenure::test {
namespace {

using Order = std::vector<std::int64_t>;

/// The first `count` positions of each sorted row.
Order expected_order(const Tensor& matrix, bool descending, std::int64_t count) {
  const std::vector<double> values = astype(matrix, float64).to_vector<double>();
  const std::int64_t length = matrix.shape()[1];
  Order all;
  for (const double* row = values.data(); row != values.data() + values.size(); row += length) {
    Order order(static_cast<std::size_t>(length));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](std::int64_t a, std::int64_t b) {
      return !std::isnan(row[a]) && (std::isnan(row[b]) || (descending ? row[a] > row[b] : row[a] < row[b]));
    });
    all.insert(all.end(), order.begin(), order.begin() + count);
  }
  return all;
}

struct SortLayout {
  const char* name;
  Shape shape;
};

const std::vector<SortLayout> sort_layouts = {
    {"rows_of_1", {5, 1}},       {"rows_of_7", {1001, 7}},      {"rows_of_200", {33, 200}},
    {"rows_of_700", {9, 700}},   {"rows_of_3840", {3, 3840}},   {"many_rows_of_17", {50'001, 17}},
    {"rows_of_4353", {2, 4353}}, {"rows_of_16385", {3, 16385}}, {"one_row", {1, 1'000'003}},
};

TENURE_DEVICE_TABLE_SUITE(EverySortLayout, names_of(sort_layouts));

TEST_P(EverySortLayout, IsStableWithNansLast) {
  const Shape& shape = sort_layouts[row()].shape;
  // Rounding makes ties, and zeros of both signs.
  const Tensor rounded = round(noise(shape) * 300) / 7;
  const Tensor x = where(rounded > 100, nan, where(rounded < -100, -inf, rounded));
  for (const bool descending : {false, true}) {
    EXPECT_EQ(argsort(x, {.descending = descending}).to_vector<std::int64_t>(),
              expected_order(x, descending, shape[1]));
    const Tensor in_order = take_along_axis(x, argsort(x, {.descending = descending}));
    EXPECT_TRUE(matches(sort(x, {.descending = descending}), download(in_order)));
    const std::int64_t k = std::min<std::int64_t>(shape[1], 6);
    EXPECT_EQ(topk(x, k, {.largest = descending}).indices.to_vector<std::int64_t>(), expected_order(x, descending, k));
  }
}

TENURE_DEVICE_TABLE_SUITE(EverySortedDType, dtype_names());

TEST_P(EverySortedDType, SortsAlongTheFirstAxis) {
  const Tensor x = integers(row_dtype(), {20'000, 2}, -30'000, 30'000).tensor;
  const Tensor order = argsort(x, {.axis = 0});
  EXPECT_EQ(matrix_transpose(order).to_vector<std::int64_t>(), expected_order(matrix_transpose(x), false, 20'000));
  EXPECT_TRUE(all(sort(x, {.axis = 0}) == take_along_axis(x, order, {.axis = 0})).item<bool>());
}

TENURE_DEVICE_SUITE(Sort);

TEST_P(Sort, DistinctValues) {
  const Tensor x = asarray(std::vector<float>{2, NAN, 1, 2, NAN}, {5}, on_device());
  EXPECT_EQ(unique(x).size(), 3);
  EXPECT_EQ(unique(x, {.return_counts = true})[1].to_vector<std::int64_t>(), (Order{1, 2, 2}));
  EXPECT_EQ(unique_counts(x).counts.to_vector<std::int64_t>(), (Order{1, 2, 1, 1}));
  EXPECT_EQ(unique_inverse(x).inverse_indices.to_vector<std::int64_t>(), (Order{1, 2, 0, 1, 3}));
}

TEST_P(Sort, EmptyAxesAndBadArguments) {
  EXPECT_EQ(sort(zeros({0, 300}, on_device())).shape(), (Shape{0, 300}));
  EXPECT_EQ(argsort(zeros({3, 0}, on_device())).shape(), (Shape{3, 0}));
  EXPECT_EQ(topk(zeros({3, 4}, on_device()), 0).values.shape(), (Shape{3, 0}));
  EXPECT_EQ(topk(zeros({0, 400}, on_device()), 2).values.shape(), (Shape{0, 2}));
  EXPECT_THROW(topk(zeros({3}, on_device()), 4), ValueError);
  EXPECT_THROW(sort(zeros({}, on_device())), ValueError);
}

}  // namespace
}  // namespace tenure::test
