#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <string>
#include <tuple>
#include <vector>

#include "internal/host_kernel.hpp"
#include "support/accuracy.hpp"

namespace tenure::test {
namespace {

using ir::Op;

HostKernel kernel_of(Op op, ir::Type type, bool is_fused) {
  return {type, is_fused, 2, [op](const Values& x) {
            return Values{ir::operand_count(op) == 1 ? tracing::apply(op, {x[0]}) : tracing::apply(op, {x[0], x[1]})};
          }};
}

std::vector<double> evaluate(Op op, ir::Type type, bool is_fused, const std::vector<Sample>& samples) {
  std::vector<std::vector<double>> columns(2);
  for (const Sample& sample : samples) {
    columns[0].push_back(sample.x);
    columns[1].push_back(sample.y);
  }
  return run_floating(kernel_of(op, type, is_fused), columns)[0];
}

struct Function {
  const char* name;
  Op op;
  /// Tighter than the promised 4 ULP, so that a loss shows here although the samples miss the very worst argument.
  double max_ulps;
};

constexpr auto functions = std::to_array<Function>({
    {"exp", Op::Exp, 1.5},   {"expm1", Op::Expm1, 2},         {"log", Op::Log, 1.5},   {"log1p", Op::Log1p, 2},
    {"log2", Op::Log2, 1},   {"log10", Op::Log10, 1},         {"sin", Op::Sin, 3},     {"cos", Op::Cos, 3},
    {"tan", Op::Tan, 3},     {"asin", Op::Asin, 2.5},         {"acos", Op::Acos, 2},   {"atan", Op::Atan, 3},
    {"atan2", Op::Atan2, 3}, {"sinh", Op::Sinh, 3},           {"cosh", Op::Cosh, 2},   {"tanh", Op::Tanh, 2},
    {"asinh", Op::Asinh, 3}, {"acosh", Op::Acosh, 3},         {"atanh", Op::Atanh, 3}, {"erf", Op::Erf, 2},
    {"erfc", Op::Erfc, 3},   {"hypot", Op::Hypot, 2},         {"pow", Op::Pow, 1.5},   {"fmod", Op::Fmod, 0},
    {"round", Op::Round, 0}, {"nextafter", Op::NextAfter, 0},
});

class MathFunction : public ::testing::TestWithParam<std::tuple<Function, DType, bool>> {
 protected:
  const Function function = std::get<0>(GetParam());
  const DType dtype = std::get<1>(GetParam());
  const bool is_fused = std::get<2>(GetParam());
};

TEST_P(MathFunction, IsAccurateOverItsDomain) {
  const std::vector<Sample> samples = accuracy_samples(function.name, dtype, sample_count(100'000));
  const WorstError worst =
      worst_error(samples, evaluate(function.op, {dtype, widest_lanes(dtype)}, is_fused, samples), dtype);
  RecordProperty("worst_ulps", std::to_string(worst.ulps));
  EXPECT_LE(worst.ulps, function.max_ulps) << worst.description;
}

TEST_P(MathFunction, GivesEachLaneTheResultOfAScalar) {
  const std::vector<Sample> samples = accuracy_samples(function.name, dtype, 4000);
  const std::vector<double> alone = evaluate(function.op, {dtype}, is_fused, samples);
  // A kernel that also holds narrower dtypes has more lanes than one register.
  const std::vector<double> together = evaluate(function.op, {dtype, 2 * widest_lanes(dtype)}, is_fused, samples);
  for (std::size_t at = 0; at < samples.size(); ++at) {
    ASSERT_EQ(ulp_error(together[at], alone[at], dtype), 0) << std::hexfloat << samples[at].x << ", " << samples[at].y;
  }
}

TEST_P(MathFunction, NeedsNothingThatATargetMayLack) {
  for (const ir::Instruction& instruction : lowered(kernel_of(function.op, {dtype}, is_fused)).code) {
    EXPECT_NE(ir::op_class(instruction.op), ir::OpClass::Function);
    EXPECT_NE(ir::op_class(instruction.op), ir::OpClass::Composite);
    EXPECT_TRUE(is_fused || instruction.op != Op::Fma);
    EXPECT_TRUE(dtype == float64 || instruction.type.dtype != float64);
  }
}

std::string variant_name(DType dtype, bool is_fused) {
  return std::string(dtype_name(dtype)) + (is_fused ? "_fused" : "_unfused");
}

INSTANTIATE_TEST_SUITE_P(, MathFunction,
                         ::testing::Combine(::testing::ValuesIn(functions), ::testing::Values(float32, float64),
                                            ::testing::Bool()),
                         [](const auto& test) {
                           return std::string(std::get<0>(test.param).name) + "_" +
                                  variant_name(std::get<1>(test.param), std::get<2>(test.param));
                         });

/// Results that people compare with `==`, where a few ULP would be a surprise.
class ExactResult : public ::testing::TestWithParam<std::tuple<DType, bool>> {
 protected:
  void expect_exact(Op op, const std::vector<Sample>& samples) const {
    const WorstError worst = worst_error(samples, evaluate(op, {dtype}, std::get<1>(GetParam()), samples), dtype);
    EXPECT_EQ(worst.ulps, 0) << ir::op_name(op) << ": " << worst.description;
  }

  const DType dtype = std::get<0>(GetParam());
};

TEST_P(ExactResult, OnesOfTheCStandard) {
  const double infinity = std::numeric_limits<double>::infinity();
  expect_exact(Op::Exp, {{0.0, 0, 1}, {-0.0, 0, 1}});
  expect_exact(Op::Cos, {{0.0, 0, 1}, {-0.0, 0, 1}});
  expect_exact(Op::Tanh, {{infinity, 0, 1}, {-infinity, 0, -1}, {30, 0, 1}});
  expect_exact(Op::Cosh, {{0.0, 0, 1}, {-0.0, 0, 1}});
  expect_exact(Op::Expm1, {{-infinity, 0, -1}, {-50, 0, -1}});
  expect_exact(Op::Erf, {{infinity, 0, 1}, {-infinity, 0, -1}});
  expect_exact(Op::Erfc, {{0, 0, 1}, {-infinity, 0, 2}});
  expect_exact(Op::Hypot, {{3, 4, 5}, {-5, 12, 13}, {0x3p100, 0x4p100, 0x5p100}, {0x3p-149, 0x4p-149, 0x5p-149}});
  expect_exact(Op::Pow, {{std::nan(""), 0, 1}, {1, std::nan(""), 1}, {-1, infinity, 1}, {-1, -infinity, 1}});
}

TEST_P(ExactResult, LogarithmsOfPowersOfTheBase) {
  std::vector<Sample> twos;
  for (int exponent = -149; exponent < 128; ++exponent) twos.push_back({std::ldexp(1.0, exponent), 0, 1.0L * exponent});
  expect_exact(Op::Log2, twos);
  std::vector<Sample> tens;
  for (int exponent = -30; exponent <= 30; ++exponent) tens.push_back({std::pow(10.0, exponent), 0, 1.0L * exponent});
  expect_exact(Op::Log10, tens);
}

TEST_P(ExactResult, AnglesOfTheAxesAndDiagonals) {
  const auto turns = [&](long double eighths) -> long double {
    const long double angle = eighths * std::numbers::pi_v<long double> / 4;
    return dtype == float32 ? static_cast<float>(angle) : static_cast<double>(angle);
  };
  const double infinity = std::numeric_limits<double>::infinity();
  expect_exact(Op::Asin, {{1, 0, turns(2)}, {-1, 0, turns(-2)}});
  expect_exact(Op::Acos, {{0, 0, turns(2)}, {-1, 0, turns(4)}});
  expect_exact(Op::Atan, {{1, 0, turns(1)}, {-infinity, 0, turns(-2)}});
  expect_exact(Op::Atan2, {{7, 7, turns(1)}, {1, 0, turns(2)}, {infinity, -infinity, turns(3)}, {-0.0, -1, turns(-4)}});
}

TEST_P(ExactResult, RepresentablePowers) {
  const long double limit = dtype == float32 ? 0x1p24 : 0x1p53;
  std::vector<Sample> samples;
  for (int base = -300; base <= 300; ++base) {
    long double power = 1;
    for (int exponent = 0; exponent < 60 && std::abs(power) <= limit; ++exponent) {
      samples.push_back({static_cast<double>(base), static_cast<double>(exponent), power});
      power *= base;
    }
    samples.push_back({static_cast<double>(base * base), 0.5, static_cast<long double>(std::abs(base))});
  }
  for (int exponent = -149; exponent < 128; ++exponent) {
    samples.push_back({2, static_cast<double>(exponent), std::ldexp(1.0L, exponent)});
  }
  expect_exact(Op::Pow, samples);
}

INSTANTIATE_TEST_SUITE_P(, ExactResult, ::testing::Combine(::testing::Values(float32, float64), ::testing::Bool()),
                         [](const auto& test) { return std::apply(variant_name, test.param); });

// The known answers that the authors of Threefry publish with Random123.
TEST(Threefry, GivesTheKnownAnswers) {
  const std::vector<std::uint64_t> counters = {0, 0xffffffff'ffffffff, 0x85a308d3'243f6a88};
  const std::vector<std::uint64_t> keys = {0, 0xffffffff'ffffffff, 0x03707344'13198a2e};
  const std::vector<std::uint64_t> answers = {0x99ba4efe'6b200159, 0xbb002be7'1cb996fc, 0x483df7a0'c4923a9c};
  for (const int lanes : {1, widest_lanes(uint32)}) {
    EXPECT_EQ(run<std::uint64_t>(kernel_of(Op::Threefry, {uint64, lanes}, false), {counters, keys})[0], answers);
  }
}

TEST(UlpError, CountsInTheBinadeOfTheExactValue) {
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(ulp_error(1 + 0x3p-23, 1, float32), 3);
  EXPECT_EQ(ulp_error(1, 1 - 0x1p-52L, float64), 2);
  EXPECT_EQ(ulp_error(0, 0x5p-149L, float32), 5);
  EXPECT_EQ(ulp_error(infinity, std::numeric_limits<float>::max(), float32), 1);
  EXPECT_EQ(ulp_error(-0.0, 0, float32), infinity);
  EXPECT_EQ(ulp_error(std::nan(""), 1, float64), infinity);
}

}  // namespace
}  // namespace tenure::test
