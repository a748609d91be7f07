// Transforms at sizes that reach each path of the kernels. `tools/check_gpu.sh` runs these under compute-sanitizer.
// Some frequencies are compared with their defining sums. Accuracy and arguments are in the tests of Python.
#include <complex>
#include <numbers>

#include "conformance/harness/device_test.hpp"

namespace tenure::test {
namespace {

struct Signals {
  const char* name;
  Shape shape;
  std::int64_t axis;
};

const std::vector<Signals> signals = {
    {"staged", {131, 24}, 1}, {"ragged_teams", {7, 750}, 1},      {"columns", {90, 21}, 0},
    {"prime", {5, 101}, 1},   {"longest_on_chip", {33, 8192}, 1}, {"in_steps", {2, 40000}, 1},
};

Tensor samples_of(const Signals& given, const Device& device) {
  return random::normal(given.shape, {.seed = 0, .dtype = float32, .device = Device("cpu")}).to_device(device);
}

TENURE_DEVICE_TABLE_SUITE(Fourier, names_of(signals));

TEST_P(Fourier, GivesTheDefiningSums) {
  const Signals& given = signals[row()];
  const Tensor x = samples_of(given, device());
  const auto last_line = [&](const Tensor& y) { return moveaxis(y, {given.axis}, {-1}).index({-1}); };
  const std::vector<float> line = last_line(x).to_vector<float>();
  const auto whole = last_line(fft::fft(x, {.axis = given.axis})).to_vector<std::complex<float>>();
  const auto half = last_line(fft::rfft(x, {.axis = given.axis})).to_vector<std::complex<float>>();
  const std::size_t n = line.size();
  ASSERT_EQ(half.size(), n / 2 + 1);
  for (const std::size_t k : {std::size_t{0}, std::size_t{1}, n / 3, n / 2}) {
    std::complex<double> sum;
    for (std::size_t j = 0; j < n; ++j)
      sum += std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(j * k % n) / static_cast<double>(n)) *
             double{line[j]};
    EXPECT_LT(std::abs(std::complex<double>(whole[k]) - sum), 2e-6 * std::sqrt(n));
    EXPECT_LT(std::abs(std::complex<double>(half[k]) - sum), 2e-6 * std::sqrt(n));
  }
}

TEST_P(Fourier, IsUndoneByItsInverse) {
  const Signals& given = signals[row()];
  const Tensor x = samples_of(given, device());
  const fft::Options options{.n = given.shape[given.axis], .axis = given.axis};
  EXPECT_LT(max(abs(fft::ifft(fft::fft(x, options) * 2, options) - 2 * x)).item<float>(), 1e-5);
  EXPECT_LT(max(abs(fft::irfft(fft::rfft(x, options) * 2, options) - 2 * x)).item<float>(), 1e-5);
  EXPECT_LT(max(abs(fft::idct(fft::dct(x, {.axis = given.axis}), {.axis = given.axis}) - x)).item<float>(), 1e-5);
}

}  // namespace
}  // namespace tenure::test
