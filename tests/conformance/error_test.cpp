// A user's mistake is raised at the call: nothing here reads a result. The dtypes that each elementwise op refuses are
// tested with its values.

#include "conformance/harness/device_test.hpp"

namespace tenure::test {
namespace {

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();

/// Whether the call throws a `Kind` whose message holds each of the parts.
template <class Kind>
testing::AssertionResult explains(const std::function<void()>& call, const std::vector<std::string_view>& parts) {
  try {
    call();
  } catch (const Kind& error) {
    for (const std::string_view part : parts) {
      if (std::string_view(error.what()).find(part) == std::string_view::npos) {
        return testing::AssertionFailure() << '"' << error.what() << "\" lacks \"" << part << '"';
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

TENURE_DEVICE_SUITE(Errors);

TEST_P(Errors, MessagesNameTheOpAndTheValues) {
  const Tensor a = noise({3, 4});
  const Tensor b = noise({5, 2});
  EXPECT_TRUE(explains<ValueError>([&] { matmul(a, b); }, {"matmul", "(3, 4)", "(5, 2)"}));
  EXPECT_TRUE(explains<ValueError>([&] { add(a, b); }, {"add", "(3, 4)", "(5, 2)"}));
  EXPECT_TRUE(explains<ValueError>([&] { reshape(a, {5, 2}); }, {"reshape", "(3, 4)", "(5, 2)"}));
  EXPECT_TRUE(explains<ValueError>([&] { sum(a, {.axis = 7}); }, {"sum", "7"}));
  EXPECT_TRUE(explains<TypeError>([&] { bitwise_and(a, a); }, {"bitwise_and", "float32"}));
  EXPECT_TRUE(explains<IndexError>([&] { a[17]; }, {"17", "3"}));
  EXPECT_TRUE(explains<OverflowError>([&] { add(astype(a, uint8), 300); }, {"300", "uint8"}));
}

TEST_P(Errors, Elementwise) {
  const Tensor x = integers(int8, {3, 4}).tensor;
  EXPECT_THROW(x + noise({3}), ValueError);
  EXPECT_THROW(x + noise({0}), ValueError);
  EXPECT_THROW(where(noise({5}), x, 0), ValueError);
  EXPECT_THROW(pow(x, -1), ValueError);
  EXPECT_THROW(x << 1.0, TypeError);
  EXPECT_THROW(add(1, 2), TypeError);
}

TEST_P(Errors, ScalarsThatDoNotFit) {
  const Tensor x = integers(int8, {3}).tensor;
  EXPECT_THROW(x + 128, OverflowError);
  EXPECT_THROW(-129 * x, OverflowError);
  EXPECT_THROW(maximum(x, 300), OverflowError);
  EXPECT_THROW(floor_divide(astype(x, uint64), -1), OverflowError);
  EXPECT_THROW(astype(x, int64) + std::numeric_limits<std::uint64_t>::max(), OverflowError);
  EXPECT_THROW(full({2}, 256, on_device(uint8)), OverflowError);
  EXPECT_THROW(asarray(-1, on_device(uint32)), OverflowError);
}

TEST_P(Errors, Indexing) {
  const Tensor x = noise({3, 4});
  EXPECT_THROW(x[3], IndexError);
  EXPECT_THROW(x[-4], IndexError);
  EXPECT_THROW(x[-most - 1], IndexError);
  EXPECT_THROW(x[std::numeric_limits<std::uint64_t>::max()], IndexError);
  EXPECT_THROW(x.index({0, 4}), IndexError);
  EXPECT_THROW(x.index({0, 0, 0}), IndexError);
  EXPECT_THROW(x.index({ellipsis, 0, ellipsis}), IndexError);
  EXPECT_THROW(noise({})[slice()], IndexError);
  EXPECT_THROW(noise({0})[0], IndexError);
  EXPECT_THROW(x[every(0)], ValueError);
}

TEST_P(Errors, Manipulation) {
  const Tensor x = noise({3, 4});
  EXPECT_THROW(reshape(x, {5, -1}), ValueError);
  EXPECT_THROW(reshape(x, {-1, -1}), ValueError);
  EXPECT_THROW(reshape(x, {-3, -4}), ValueError);
  EXPECT_THROW(reshape(noise({0}), {0, -1}), ValueError);
  EXPECT_THROW(permute_dims(x, {0}), ValueError);
  EXPECT_THROW(permute_dims(x, {0, -2}), ValueError);
  EXPECT_THROW(permute_dims(x, {0, 2}), ValueError);
  EXPECT_THROW(matrix_transpose(x[0]), ValueError);
  EXPECT_THROW(broadcast_to(x, {4}), ValueError);
  EXPECT_THROW(broadcast_to(x, {1, 4}), ValueError);
  EXPECT_THROW(broadcast_to(x, {-1, 3, 4}), ValueError);
  EXPECT_THROW(expand_dims(x, {1, 1}), ValueError);
  EXPECT_THROW(squeeze(x, 0), ValueError);
  EXPECT_THROW(flip(x, {.axis = 2}), ValueError);
}

TEST_P(Errors, RankAndSizeLimits) {
  const Tensor deepest = zeros(Shape::filled(max_rank, 1), on_device());
  EXPECT_THROW(zeros(Shape::filled(max_rank + 1, 1), on_device()), ValueError);
  EXPECT_THROW(reshape(deepest, Shape::filled(max_rank + 1, 1)), ValueError);
  EXPECT_THROW(expand_dims(deepest), ValueError);
  EXPECT_THROW(zeros({most, 2}, on_device()), ValueError);
  // This product wraps to 12.
  EXPECT_THROW(reshape(noise({12}), {(std::int64_t{1} << 62) + 3, 4}), ValueError);
  const Tensor tall = broadcast_to(noise({1}), {std::int64_t{1} << 40, 1});
  EXPECT_THROW(tall + matrix_transpose(tall), ValueError);
}

TEST_P(Errors, Axes) {
  const Tensor x = noise({3, 4});
  for (const Fold fold : reference::folds) {
    EXPECT_THROW(reduce(fold, x, 2), ValueError) << name_of(fold);
    EXPECT_THROW(reduce(fold, x, -3), ValueError) << name_of(fold);
    EXPECT_THROW(reduce(fold, x, {1, -1}), ValueError) << name_of(fold);
  }
  EXPECT_THROW(cumulative_sum(x), ValueError);
  EXPECT_THROW(cumulative_sum(x, {.axis = 2}), ValueError);
}

TEST_P(Errors, Matmul) {
  EXPECT_THROW(matmul(noise({}), noise({3})), ValueError);
  EXPECT_THROW(matmul(noise({3}), noise({4})), ValueError);
  EXPECT_THROW(matmul(noise({3, 1}), noise({4, 2})), ValueError);
  EXPECT_THROW(matmul(noise({2, 3, 4}), noise({5, 4, 3})), ValueError);
}

TEST_P(Errors, Creation) {
  EXPECT_THROW(zeros({2, -1}, on_device()), ValueError);
  EXPECT_THROW(asarray(std::vector{1, 2, 3}, {2, 2}, on_device()), ValueError);
  EXPECT_THROW(arange(0, 5, 0, on_device()), ValueError);
  EXPECT_THROW(arange(inf, on_device()), ValueError);
  EXPECT_THROW(arange(nan, on_device()), ValueError);
  EXPECT_THROW(linspace(0, 1, -1, {.device = device()}), ValueError);
  EXPECT_THROW(eye(-1, 2, {.device = device()}), ValueError);
  EXPECT_THROW(tril(noise({})), ValueError);
  EXPECT_THROW(meshgrid({noise({2})}, {.indexing = "yx"}), ValueError);
}

TEST_P(Errors, Reading) {
  const Tensor x = noise({3});
  EXPECT_THROW(x.to_vector<double>(), TypeError);
  EXPECT_THROW(x[0].item<std::int32_t>(), TypeError);
  EXPECT_THROW(x.item<float>(), ValueError);
  EXPECT_THROW(noise({0}).item<float>(), ValueError);
}

TEST_P(Errors, RunningOutOfMemoryLeavesOtherTensorsUsable) {
  const Twin x = integers(float32, {1024});
  const Twin pending = x + 1;
  const Tensor petabyte = broadcast_to(pending.tensor, {std::int64_t{1} << 38, 1024}) * 2;
  EXPECT_THROW(eval(petabyte), MemoryError);
  EXPECT_THROW(eval(petabyte), MemoryError);
  EXPECT_TRUE(matches(pending));
}

TEST_P(Errors, MissingDevice) {
  const Device missing(std::string(device().kind() == "cpu" ? "cuda" : device().kind()) + ":99");
  EXPECT_THROW(noise({3}).to_device(missing), DeviceError);
  EXPECT_THROW(eval(zeros({3}, {.device = missing})), DeviceError);
}

TEST_P(Errors, MixedDevices) {
  const Device host("cpu");
  if (device() == host) GTEST_SKIP() << "this needs a second device";
  const Tensor here = noise({3, 3});
  const Tensor there = here.to_device(host);
  EXPECT_THROW(here + there, DeviceError);
  EXPECT_THROW(where(there, here, 0), DeviceError);
  EXPECT_THROW(matmul(there, here), DeviceError);
}

TEST(DeviceName, IsCheckedAndMadeCanonical) {
  EXPECT_EQ(Device("cuda").name(), "cuda:0");
  EXPECT_EQ(Device("cuda:3").index(), 3);
  EXPECT_EQ(Device("cpu").name(), "cpu");
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999999999999"}) {
    EXPECT_THROW(Device{name}, ValueError) << name;
  }
}

}  // namespace
}  // namespace tenure::test
