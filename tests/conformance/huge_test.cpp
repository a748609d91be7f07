// Tensors whose positions do not fit in 32 bits. `--gtest_filter=-*Huge*` leaves them out where memory is short.

#include <algorithm>

#include "conformance/harness/device_test.hpp"
#include "tenure/kernel.hpp"

namespace tenure::test {
namespace {

constexpr std::int64_t width = 128;
constexpr std::int64_t height = (std::int64_t{1} << 24) + 1001;
constexpr std::int64_t count = height * width;
/// The one element that breaks the pattern.
constexpr std::int64_t marked_row = height - 3;
constexpr std::int64_t marked_column = 77;
constexpr std::int64_t marked = marked_row * width + marked_column;
constexpr std::int64_t mark = 255;
constexpr std::int64_t row_total = width * (width - 1) / 2;
constexpr std::int64_t total = height * row_total + mark - marked_column;
static_assert(marked > std::int64_t{1} << 31);

std::uint64_t memory_bytes(const Device& device) {
  const std::vector<DeviceReport> reports = probe_devices();
  return std::ranges::find(reports, device.name(), &DeviceReport::name)->memory_bytes;
}

/// XLA's plugin for CPUs stores the 64-bit terms of a sum.
bool can_sum(const Device& device) { return device.kind() != "pjrt" || memory_bytes(device) >= 16 * count; }

class Huge : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (is_sampled()) GTEST_SKIP() << "too long for a sample";
    if (memory_bytes(device()) < 2 * count) GTEST_SKIP() << "the device has too little memory";
  }

  /// Each element is its column, but for the mark.
  static Tensor stored_matrix() {
    const Tensor rows = expand_dims(arange(height, on_device(int32)), 1);
    const Tensor columns = arange(width, on_device(uint8));
    const Tensor x = contiguous(where((rows == marked_row) & (columns == marked_column), mark, columns));
    eval(x);
    EXPECT_GE(stats(device()).live_bytes, count);
    return x;
  }
};

TENURE_DEVICE_FIXTURE(Huge, {""});

TEST_P(Huge, ReducesAndIndexesAsAVector) {
  if (!can_sum(device())) GTEST_SKIP() << "the device has too little memory";
  const Tensor x = reshape(stored_matrix(), {count});
  EXPECT_EQ(sum(x).item<std::uint64_t>(), std::uint64_t{total});
  EXPECT_EQ(max(x).item<std::uint8_t>(), mark);
  EXPECT_EQ(argmax(x).item<std::int64_t>(), marked);
  EXPECT_EQ(x[marked].item<std::uint8_t>(), mark);
  EXPECT_EQ(x[-1].item<std::uint8_t>(), width - 1);
  EXPECT_TRUE(matches(x[slice(marked - 1, marked + 2)] + 1, reference::vector_of(uint8, {77, 0, 79})));
  // Few elements, but far apart.
  EXPECT_TRUE(matches(x[slice(1, std::nullopt, marked - 1)] + 0, reference::vector_of(uint8, {1, mark})));
  EXPECT_TRUE(matches(x[slice(marked, std::nullopt, 1 - marked)] + 0, reference::vector_of(uint8, {mark, 1})));
}

TEST_P(Huge, IsReadByAUsersKernel) {
  if (is_pjrt()) GTEST_SKIP() << "it runs no user's kernel";
  const auto pick = kernel({}, [](const lang::Input& x, const lang::Output& out) {
    out(lang::item_id()) = x(marked_row, marked_column + lang::item_id());
  });
  const Tensor picked = pick({.items = {2}}, stored_matrix(), zeros({2}, on_device(uint8)));
  EXPECT_TRUE(matches(picked, reference::vector_of(uint8, {mark, marked_column + 1})));
}

TEST_P(Huge, ReducesAlongEachAxis) {
  if (!can_sum(device())) GTEST_SKIP() << "the device has too little memory";
  const Tensor x = stored_matrix();
  const auto by_column = [](DType dtype, std::int64_t factor, std::int64_t at_mark) {
    return reference::generate(
        dtype, {width}, [&](std::int64_t column) { return column == marked_column ? at_mark : column * factor; });
  };
  EXPECT_TRUE(matches(sum(x, {.axis = 0}), by_column(uint64, height, (height - 1) * marked_column + mark)));
  EXPECT_TRUE(matches(argmax(x, {.axis = 0}), by_column(int64, 0, marked_row)));
  EXPECT_EQ(argmax(max(x, {.axis = 1})).item<std::int64_t>(), marked_row);
  EXPECT_EQ(argmax(x.index({every(-1), marked_column})).item<std::int64_t>(), height - 1 - marked_row);
}

TEST_P(Huge, IsScanned) {
  const Tensor totals = cumulative_sum(reshape(stored_matrix(), {count}), {.dtype = uint8});
  eval(totals);
  EXPECT_EQ(totals[-1].item<std::uint8_t>(), total % 256);
  EXPECT_EQ(totals[marked_row * width - 1].item<std::uint8_t>(), marked_row * row_total % 256);
}

TEST_P(Huge, SixGibibytesAreWrittenReadAndCopied) {
  constexpr std::int64_t length = std::int64_t{3} << 28;
  if (device().kind() == "cpu" || memory_bytes(device()) < 8 * length + 2 * count) {
    GTEST_SKIP() << "this is for a GPU with 10 GiB or more";
  }
  Tensor x = arange(length, on_device(int64)) * 3;
  eval(x);
  EXPECT_EQ(buffer_info(x).size_bytes, std::uint64_t{6} << 30);
  x.set(-2, 0);
  EXPECT_EQ(sum(x).item<std::int64_t>(), 3 * (length / 2 * (length - 1) - (length - 2)));
  constexpr std::int64_t at_four_gibibytes = std::int64_t{1} << 29;
  EXPECT_EQ(x[slice(at_four_gibibytes - 1, at_four_gibibytes + 1)].to_vector<std::int64_t>(),
            (std::vector{3 * at_four_gibibytes - 3, 3 * at_four_gibibytes}));
}

TENURE_DEVICE_SUITE(HugeRange);

TEST_P(HugeRange, PositionsAreCountedWithoutAnyStorage) {
  if (!can_sum(device())) GTEST_SKIP() << "the device has too little memory";
  EXPECT_EQ(sum(arange(count, on_device())).item<std::int64_t>(), count / 2 * (count - 1));
}

}  // namespace
}  // namespace tenure::test
