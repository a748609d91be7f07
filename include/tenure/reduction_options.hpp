#pragma once

#include <optional>

#include "tenure/dtype.hpp"
#include "tenure/shape.hpp"

// The keywords of the reductions, which are both functions and members of Tensor.

#pragma GCC visibility push(default)
namespace tenure {

struct ReduceOptions {
  Axes axis = {};
  bool keepdims = false;
};

struct SumOptions {
  Axes axis = {};
  /// The elements are converted to this dtype first, and the result has it.
  std::optional<DType> dtype = std::nullopt;
  bool keepdims = false;
};

struct VarianceOptions {
  Axes axis = {};
  /// The divisor is the count less this: NumPy's `ddof`.
  double correction = 0;
  bool keepdims = false;
};

}  // namespace tenure
#pragma GCC visibility pop
