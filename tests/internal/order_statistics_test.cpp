// Compares each way of finding order statistics with a sort, on every device that is present.
#include "library/ops/order_statistics.hpp"

#include <gtest/gtest.h>

#include <limits>

#include "library/ops/sort_keys.hpp"
#include "support/scratch.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

/// Equal values, where NaN equals NaN.
::testing::AssertionResult are_same_statistics(const Tensor& found, const Tensor& expected) {
  if (found.dtype() == expected.dtype() && found.shape() == expected.shape() &&
      all((found == expected) | ((found != found) & (expected != expected))).item<bool>())
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << found << " is not " << expected;
}

void check_order_statistics(const Tensor& rows, const Tensor& ranks) {
  SCOPED_TRACE(::testing::Message() << rows.device().name() << " " << rows.dtype() << " " << rows.shape());
  const Tensor sorted = sort(rows.to_device(Device("cpu")));
  const auto matches_sort = [&](const Tensor& found, const Tensor& at) {
    return are_same_statistics(found.to_device(Device("cpu")), take_along_axis(sorted, at.to_device(Device("cpu"))));
  };
  const auto [lower, upper] = ops::order_statistic_pairs(rows, ranks);
  EXPECT_TRUE(matches_sort(ops::order_statistics(rows, ranks), ranks));
  EXPECT_TRUE(matches_sort(lower, ranks));
  EXPECT_TRUE(matches_sort(upper, minimum(ranks + 1, rows.shape()[1] - 1)));
}

/// With the same ranks for all rows, and with pending ones that differ.
void check_order_statistics(const Tensor& rows) {
  const std::int64_t length = rows.shape()[1];
  const Device device = rows.device();
  check_order_statistics(rows,
                         asarray(std::vector<std::int64_t>{length / 2, 0, length - 1}, {1, 3}, {.device = device}));
  check_order_statistics(rows, random::integers(0, length, {rows.shape()[0], 1}, {.seed = 2, .device = device}));
}

/// With ties, zeros of both signs, and NaN.
Tensor awkward_rows(const Shape& shape, const Device& device) {
  const Tensor x = round(random::normal(shape, {.seed = 1, .dtype = float32, .device = device}) * 3000) / 70;
  using Limits = std::numeric_limits<double>;
  return where(x > 100, Limits::quiet_NaN(), where(x < -100, -Limits::infinity(), x));
}

TEST(OrderStatistics, OfEveryShape) {
  for (const Device& device : devices()) {
    for (const Shape& shape : {Shape{3, 1}, {0, 9}, {50, 7}, {9, 2001}, {2, 40'001}, {1, (1 << 20) + 1}})
      check_order_statistics(awkward_rows(shape, device));
    check_order_statistics(awkward_rows({2, 40'001}, device),
                           reshape(arange(0, 40'000, 400, {.device = device}), {1, -1}));
  }
}

TEST(OrderStatistics, ByPartialSortsOfEveryKindOfDtype) {
  const Tensor x = awkward_rows({2, 33'000}, Device("cpu"));
  for (const DType dtype : {bool_, int8, uint16, int64, float16, float64, complex64})
    check_order_statistics(astype(x, dtype));
  check_order_statistics(zeros_like(x));
}

TEST(OrderStatistics, ByHistogramsOfKeysOfEveryWidth) {
  for (const Device& device : devices()) {
    const Tensor ranks = asarray(std::vector<std::int64_t>{0, 4999, 2500, 7}, {2, 2}, {.device = device});
    for (const DType dtype : {int8, float16, float64}) {
      const Tensor keys = ops::keys_of(astype(awkward_rows({2, 5000}, device), dtype), false);
      EXPECT_TRUE(array_equal(ops::keys_by_histograms(keys, ranks), take_along_axis(sort(keys), ranks)))
          << device.name() << " " << dtype;
    }
  }
}

TEST(OrderStatistics, OfStreamedRowsThatDoNotFit) {
  const test::ScratchFolder folder;
  const std::string path = folder.path() / "rows.npy";
  const Device cpu("cpu");
  for (const DType dtype : {float32, complex64}) {
    const auto ranks_of = [](const Tensor& x) { return sum(x == x, {.axis = 1, .keepdims = true}) - 1; };
    const auto expected = [&] {
      const Tensor rows = astype(awkward_rows({4000, 1000}, cpu), dtype);
      save(path, rows);
      const auto [lower, upper] = ops::order_statistic_pairs(rows, ranks_of(rows));
      eval(lower, upper);
      return std::pair(lower, upper);
    }();
    set_memory_limit(8 << 20, cpu);
    const Tensor rows = load(path, {.device = cpu, .mode = LoadMode::Stream});
    const auto [lower, upper] = ops::order_statistic_pairs(rows, ranks_of(rows));
    EXPECT_NO_THROW(eval(lower, upper));
    set_memory_limit(std::nullopt, cpu);
    EXPECT_TRUE(are_same_statistics(lower, expected.first));
    EXPECT_TRUE(are_same_statistics(upper, expected.second));
  }
}

}  // namespace
}  // namespace tenure::testing
