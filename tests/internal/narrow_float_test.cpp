// The conversions of narrow floats in integer arithmetic, for `float16` and for layouts that no dtype has.
#include "compiler/math/narrow_float.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "internal/host_kernel.hpp"

namespace tenure::test {
namespace {

/// Every finite value from zero up, and then the power of two that would follow the largest.
std::vector<double> magnitudes_of(const detail::FloatLayout& layout) {
  const int steps = 1 << layout.fraction_bits;
  std::vector<double> values;
  for (int bits = 0; bits <= ((1 << layout.exponent_bits) - 1) * steps; ++bits) {
    const int exponent = bits / steps;
    const int significand = bits % steps + (exponent > 0 ? steps : 0);
    values.push_back(std::ldexp(significand, std::max(exponent, 1) - layout.bias() - layout.fraction_bits));
  }
  return values;
}

class NarrowFloat : public ::testing::TestWithParam<std::pair<int, int>> {};
INSTANTIATE_TEST_SUITE_P(, NarrowFloat,
                         ::testing::ValuesIn(std::vector<std::pair<int, int>>{
                             {5, 10}, {5, 2}, {4, 3}, {3, 4}, {7, 8}}));

TEST_P(NarrowFloat, RoundsToTheNearestAtAndBetweenAllValues) {
  const detail::FloatLayout layout{GetParam().first, GetParam().second};
  const std::vector<double> values = magnitudes_of(layout);
  std::vector<double> inputs;
  std::vector<double> expected;
  const auto add = [&](double input, double result) {
    if (result == values.back()) result = HUGE_VAL;
    inputs.insert(inputs.end(), {input, -input});
    expected.insert(expected.end(), {result, -result});
  };
  for (std::size_t at = 0; at + 1 < values.size(); ++at) {
    const auto middle = static_cast<float>((values[at] + values[at + 1]) / 2);
    add(values[at], values[at]);
    add(std::nextafter(middle, 0.0F), values[at]);
    add(middle, values[at + at % 2]);
    add(std::nextafter(middle, 2 * middle), values[at + 1]);
  }
  add(0x1p100, HUGE_VAL);
  add(HUGE_VAL, HUGE_VAL);
  inputs.push_back(NAN);

  const auto round_trip = [&](const Values& x) {
    return Values{math::decode_float(math::encode_float(x[0], layout), layout)};
  };
  const std::vector<double> results =
      run_floating({{float32, widest_lanes(float32)}, false, 1, round_trip}, {inputs})[0];
  for (std::size_t at = 0; at < expected.size(); ++at) {
    ASSERT_TRUE(results[at] == expected[at] && std::signbit(results[at]) == std::signbit(expected[at]))
        << inputs[at] << " gave " << results[at];
  }
  EXPECT_TRUE(std::isnan(results.back()));
}

}  // namespace
}  // namespace tenure::test
