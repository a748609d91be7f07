// The complex functions against the C library's long double ones.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <random>
#include <tuple>

#include "base/constants.hpp"
#include "compiler/math/complex.hpp"
#include "internal/host_kernel.hpp"
#include "support/accuracy.hpp"

namespace tenure::test {
namespace {

using ir::Op;
using Number = std::complex<double>;
using Exact = std::complex<long double>;
using Numbers = std::vector<Number>;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Exact exact_expm1(const Exact& z) {
  const Exact whole = std::exp(z);
  if (!(std::abs(z.real()) < 1)) return {whole.real() - 1, whole.imag()};
  const long double half_sine = std::sin(z.imag() / 2);
  return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine + 0, whole.imag()};
}

Exact exact_log1p(const Exact& z) {
  const Exact rounded = std::log(Exact(1 + z.real(), z.imag()));
  if (!(std::abs(rounded.real()) < 0.5L)) return rounded;
  // Squares of doubles are exact in 113 bits.
  __extension__ using Quad = __float128;
  const Quad x = z.real();
  const Quad y = z.imag();
  return {std::log1p(static_cast<long double>((2 * x + y * y) + x * x)) / 2, rounded.imag()};
}

struct ComplexCase {
  Op op;
  Exact (*exact)(const Exact&);
  double max_ulps;
};

constexpr auto complex_cases = std::to_array<ComplexCase>({
    {Op::Sqrt, std::sqrt, 3},
    {Op::Exp, std::exp, 7},
    {Op::Expm1, exact_expm1, 7},
    {Op::Log, std::log, 4},
    {Op::Log1p, exact_log1p, 4},
    {Op::Log2, [](const Exact& z) { return std::log(z) * std::numbers::log2e_v<long double>; }, 5},
    {Op::Log10, [](const Exact& z) { return std::log(z) * std::numbers::log10e_v<long double>; }, 5},
    {Op::Sin, std::sin, 7},
    {Op::Cos, std::cos, 7},
    {Op::Tan, std::tan, 10},
    {Op::Sinh, std::sinh, 7},
    {Op::Cosh, std::cosh, 7},
    {Op::Tanh, std::tanh, 10},
    {Op::Asin, std::asin, 7},
    {Op::Acos, std::acos, 7},
    {Op::Atan, std::atan, 7},
    {Op::Asinh, std::asinh, 7},
    {Op::Acosh, std::acosh, 7},
    {Op::Atanh, std::atanh, 7},
});

/// The dtype of the parts, and whether the target fuses multiply-add.
class ComplexTest {
 protected:
  ComplexTest(DType dtype, bool is_fused) : dtype(dtype), is_fused(is_fused) {}

  double rounded(double x) const { return dtype == float32 ? static_cast<float>(x) : x; }
  Number rounded(const Number& z) const { return {rounded(z.real()), rounded(z.imag())}; }
  double between(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

  /// Of any magnitude, or around 1, or where exp overflows.
  double random_part() {
    const double sign = random_() % 2 == 0 ? 1 : -1;
    switch (random_() % 5) {
      case 0: return rounded(sign * std::exp2(between(std::log2(tiniest), std::log2(largest) - 0.001)));
      case 1: return rounded(sign * std::exp2(between(-60, 60)));
      case 2: return rounded(1 + sign * std::exp2(between(-54, 0))) * (random_() % 2 == 0 ? 1 : -1);
      case 3: return rounded(sign * between(0, 2.2 * std::log(largest)));
      default: return rounded(sign * between(0, 4));
    }
  }

  Numbers random_numbers() {
    Numbers numbers(sample_count(10'000));
    for (Number& z : numbers) {
      // The real parts of log and of log1p vanish on these circles.
      const Number on_circle = std::polar(1.0, between(-4, 4)) - static_cast<double>(random_() % 2);
      z = random_() % 8 == 0 ? rounded(on_circle) : Number{random_part(), random_part()};
    }
    return numbers;
  }

  Numbers special_numbers() const {
    std::vector<double> parts = {not_a_number};
    for (const double magnitude : {0.0, tiniest, 0.5, 1.0, 2.0, 4.0, largest, infinity}) {
      parts.insert(parts.end(), {magnitude, -magnitude});
    }
    Numbers numbers;
    for (const double real : parts) {
      for (const double imag : parts) numbers.emplace_back(real, imag);
    }
    return numbers;
  }

  Numbers evaluate(Op op, const Numbers& a, const Numbers& b) const {
    std::vector<std::vector<double>> columns(4);
    for (std::size_t at = 0; at < a.size(); ++at) {
      const std::array parts = {a[at].real(), a[at].imag(), b[at].real(), b[at].imag()};
      for (std::size_t part = 0; part < parts.size(); ++part) columns[part].push_back(parts[part]);
    }
    const auto body = [op](const Values& x) {
      const math::Complex result = ir::operand_count(op) == 1 ? math::complex_function(op, {x[0], x[1]})
                                                              : math::complex_function(op, {x[0], x[1]}, {x[2], x[3]});
      return Values{result.real, result.imag};
    };
    columns = run_floating({{dtype, widest_lanes(dtype)}, is_fused, columns.size(), body}, columns);
    Numbers results;
    for (std::size_t at = 0; at < a.size(); ++at) results.emplace_back(columns[0][at], columns[1][at]);
    return results;
  }

  /// In units of the last place of the larger part. For a result that is finite in the dtype.
  double normwise_ulps(const Number& result, const Exact& exact) const {
    const long double size = std::max(std::abs(exact.real()), std::abs(exact.imag()));
    const long double distance = std::abs(Exact(result) - exact);
    return std::isfinite(distance) ? static_cast<double>(distance / std::max<long double>(size * epsilon, tiniest))
                                   : infinity;
  }

  bool is_in_range(const Exact& z) const { return std::abs(z) < largest; }

  const DType dtype;
  const bool is_fused;
  const double largest = dtype == float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const double tiniest = dtype == float32 ? 0x1p-149 : 0x1p-1074;
  const double epsilon = dtype == float32 ? 0x1p-23 : 0x1p-52;

 private:
  std::mt19937_64 random_{1};
};

std::string complex_variant_name(DType dtype, bool is_fused) {
  return std::string(dtype_name(dtype)) + (is_fused ? "_fused" : "_unfused");
}

class ComplexFunction : public ::testing::TestWithParam<std::tuple<ComplexCase, DType, bool>>, protected ComplexTest {
 protected:
  ComplexFunction() : ComplexTest(std::get<1>(GetParam()), std::get<2>(GetParam())) {}

  /// Annex G leaves signs open where an operand is NaN or an angle is infinite. At an infinity of tanh, the array API
  /// standard gives the zero another sign than C does.
  bool has_open_signs(const Number& z) const {
    const Op op = function.op;
    const bool is_circular = op == Op::Sin || op == Op::Cos || op == Op::Tan;
    const bool is_hyperbolic = op == Op::Sinh || op == Op::Cosh || op == Op::Tanh || op == Op::Exp || op == Op::Expm1;
    return std::isnan(z.real()) || std::isnan(z.imag()) || (is_circular && std::isinf(z.real())) ||
           (is_hyperbolic && std::isinf(z.imag())) || (op == Op::Tanh && std::isinf(z.real())) ||
           (op == Op::Tan && std::isinf(z.imag()));
  }

  double part_ulps(double result, long double exact, const Number& z) const {
    // What underflows in the reference, or in the dtype, may be a zero of either sign.
    const bool underflows =
        std::abs(exact) < tiniest && z.real() != 0 && z.imag() != 0 && std::isfinite(std::abs(Exact(z)));
    if (underflows) return std::abs(result) / tiniest;
    return has_open_signs(z) ? ulp_error(std::abs(result), std::abs(exact), dtype) : ulp_error(result, exact, dtype);
  }

  const ComplexCase function = std::get<0>(GetParam());
};

TEST_P(ComplexFunction, HasEachPartRight) {
  Numbers numbers = special_numbers();
  std::ranges::copy(random_numbers(), std::back_inserter(numbers));
  const Numbers results = evaluate(function.op, numbers, numbers);
  double worst = 0;
  int failures = 0;
  for (std::size_t at = 0; at < numbers.size() && failures < 5; ++at) {
    const Number z = numbers[at];
    const Exact exact = function.exact(z);
    // The real part of expm1 vanishes along a curve, and those of log1p along a circle through 0.
    const bool cancels = (function.op == Op::Expm1 || function.op == Op::Log1p) && is_in_range(exact) &&
                         std::abs(exact.real()) < std::abs(exact.imag());
    const double real_error =
        cancels ? normwise_ulps(results[at], exact) : part_ulps(results[at].real(), exact.real(), z);
    const double error = std::max(real_error, part_ulps(results[at].imag(), exact.imag(), z));
    worst = std::max(worst, error);
    failures += error > function.max_ulps ? 1 : 0;
    EXPECT_LE(error, function.max_ulps) << z << " gave " << results[at] << " for " << exact;
  }
  RecordProperty("worst_ulps", std::to_string(worst));
}

INSTANTIATE_TEST_SUITE_P(, ComplexFunction,
                         ::testing::Combine(::testing::ValuesIn(complex_cases), ::testing::Values(float32, float64),
                                            ::testing::Bool()),
                         [](const auto& test) {
                           return std::string(ir::op_name(std::get<0>(test.param).op)) + "_" +
                                  complex_variant_name(std::get<1>(test.param), std::get<2>(test.param));
                         });

class ComplexArithmetic : public ::testing::TestWithParam<std::tuple<DType, bool>>, protected ComplexTest {
 protected:
  ComplexArithmetic() : ComplexTest(std::get<0>(GetParam()), std::get<1>(GetParam())) {}
};

bool is_infinite(const Exact& z) { return std::isinf(z.real()) || std::isinf(z.imag()); }
bool is_finite(const Exact& z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

TEST_P(ComplexArithmetic, DivisionOverflowsOnlyWithItsResult) {
  Numbers a = random_numbers();
  Numbers b = random_numbers();
  const Numbers special = special_numbers();
  for (const Number& dividend : special) {
    a.insert(a.end(), special.size(), dividend);
    b.insert(b.end(), special.begin(), special.end());
  }
  const Numbers results = evaluate(Op::Div, a, b);
  for (std::size_t at = 0; at < a.size(); ++at) {
    const Exact exact = Exact(a[at]) / Exact(b[at]);
    const auto text = [&] { return ::testing::Message() << a[at] << " / " << b[at] << " gave " << results[at]; };
    if (is_finite(a[at]) && is_infinite(b[at])) {
      ASSERT_EQ(results[at], Number(0)) << text();
    } else if ((is_infinite(a[at]) && is_finite(b[at])) || std::abs(exact) > 2.0L * largest) {
      ASSERT_TRUE(is_infinite(results[at])) << text();
    } else if (std::abs(exact) < largest / 2) {
      ASSERT_LE(normwise_ulps(results[at], exact), 3) << text();
    } else if (!is_finite(exact)) {
      ASSERT_FALSE(is_finite(results[at])) << text();
    }
  }
}

TEST_P(ComplexArithmetic, ARealDivisorActsOnEachPart) {
  const Numbers a = random_numbers();
  Numbers b = random_numbers();
  for (Number& z : b) z.imag(0);
  const Numbers results = evaluate(Op::Div, a, b);
  for (std::size_t at = 0; at < a.size(); ++at) ASSERT_EQ(results[at], rounded(a[at] / b[at].real()));
}

TEST_P(ComplexArithmetic, PowIsAsAccurateAsItsLogarithm) {
  const Numbers bases = random_numbers();
  Numbers exponents(bases.size());
  for (std::size_t at = 0; at < bases.size(); ++at) {
    exponents[at] =
        at % 2 == 0 ? std::round(between(-120, 120)) : rounded({between(-3, 3), at % 4 == 1 ? 0 : between(-3, 3)});
  }
  const Numbers results = evaluate(Op::Pow, bases, exponents);
  for (std::size_t at = 0; at < bases.size(); ++at) {
    const Exact logarithm = std::log(Exact(bases[at])) * Exact(exponents[at]);
    if (!is_in_range(2.0L * std::exp(logarithm))) continue;
    ASSERT_LE(normwise_ulps(results[at], std::exp(logarithm)), 4 + 3 * std::abs(logarithm) + std::abs(exponents[at]))
        << bases[at] << " ** " << exponents[at] << " gave " << results[at];
  }
}

TEST_P(ComplexArithmetic, PowersThatAreExact) {
  const Numbers bases = {{0, 1}, {1, 1}, {1, -1}, {3, 4}, 0, 0, 0, {not_a_number, infinity}, 1};
  const Numbers exponents = {2, 8, -2, 5, 0, 3, {0.5, -1}, 0, {2.5, 3}};
  EXPECT_EQ(evaluate(Op::Pow, bases, exponents), (Numbers{-1, 16, {0, 0.5}, {-237, -3116}, 1, 0, 0, 1, 1}));
}

INSTANTIATE_TEST_SUITE_P(, ComplexArithmetic,
                         ::testing::Combine(::testing::Values(float32, float64), ::testing::Bool()),
                         [](const auto& test) { return std::apply(complex_variant_name, test.param); });

}  // namespace
}  // namespace tenure::test
