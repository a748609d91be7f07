// The conversions of float16 for targets that have none of their own.
#include "compiler/math/half.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "internal/host_kernel.hpp"

namespace tenure::test {
namespace {

TEST(Half, RoundsAsTheHostDoesAtAndBetweenAllValues) {
  std::vector<double> inputs;
  for (Bits bits = 0; bits < 0xffff; ++bits) {
    const double value = float_value(float16, bits);
    const auto middle = static_cast<float>((value + float_value(float16, bits + 1)) / 2);
    inputs.insert(inputs.end(), {value, middle, std::nextafter(middle, 0.0F), std::nextafter(middle, 2 * middle)});
  }
  inputs.insert(inputs.end(), {65519, 65520, -65520, 0x1p100});
  const auto round_trip = [](const Values& x) { return Values{math::float16_to_float(math::float_to_float16(x[0]))}; };
  const std::vector<double> results =
      run_floating({{float32, widest_lanes(float32)}, false, 1, round_trip}, {inputs})[0];
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const double expected = float_value(float16, float_bits(float16, inputs[at]));
    const bool is_same = results[at] == expected && std::signbit(results[at]) == std::signbit(expected);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(results[at]) : is_same) << inputs[at] << " gave " << results[at];
  }
}

}  // namespace
}  // namespace tenure::test
