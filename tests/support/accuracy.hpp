#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tenure/dtype.hpp"

// Arguments that are hard for the elementary functions, and their true results from the C library's long double ones.

namespace tenure::test {

/// The arguments are exact in the dtype under test. A function of one argument ignores `y`.
struct Sample {
  double x = 0;
  double y = 0;
  long double exact = 0;
};

/// Special values, the edges of overflow and underflow, the function's own worst cases, and about `random_count`
/// seeded arguments, all in a shuffled order. `function` is a name from C, or rsqrt or logaddexp.
std::vector<Sample> accuracy_samples(std::string_view function, DType dtype, std::size_t random_count);

long double log_add_exp(long double a, long double b);

/// The distance in units of the last place of `exact`. It is infinite for a wrong sign, also of a zero, and where
/// `exact` is NaN, infinite or zero and the result is not the same.
double ulp_error(double result, long double exact, DType dtype);

struct WorstError {
  double ulps = 0;
  /// The arguments and both results.
  std::string description;
};

WorstError worst_error(const std::vector<Sample>& samples, const std::vector<double>& results, DType dtype);

}  // namespace tenure::test
