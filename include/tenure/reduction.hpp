#pragma once

#include <cstdint>
#include <optional>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// By default bool and signed integers give `int64`, and unsigned integers `uint64`.
Tensor sum(const Tensor& x, const SumOptions& options = {});
Tensor prod(const Tensor& x, const SumOptions& options = {});
/// By default bool and integers give `float64`.
Tensor mean(const Tensor& x, const SumOptions& options = {});
Tensor var(const Tensor& x, const VarianceOptions& options = {});
Tensor std(const Tensor& x, const VarianceOptions& options = {});

/// NaN propagates. Reducing no elements is a ValueError.
Tensor min(const Tensor& x, const ReduceOptions& options = {});
Tensor max(const Tensor& x, const ReduceOptions& options = {});
/// The position of the first extreme, or of the first NaN. Over several axes it counts in their row-major order.
Tensor argmin(const Tensor& x, const ReduceOptions& options = {});
Tensor argmax(const Tensor& x, const ReduceOptions& options = {});
Tensor all(const Tensor& x, const ReduceOptions& options = {});
Tensor any(const Tensor& x, const ReduceOptions& options = {});

struct CumulativeOptions {
  /// May be left out for a tensor of rank 0 or 1.
  std::optional<std::int64_t> axis = std::nullopt;
  std::optional<DType> dtype = std::nullopt;
  /// Starts the result with a zero, or for a product a one, which makes the axis one longer.
  bool include_initial = false;
};

Tensor cumulative_sum(const Tensor& x, const CumulativeOptions& options = {});
Tensor cumulative_prod(const Tensor& x, const CumulativeOptions& options = {});

struct CumsumOptions {
  /// By default the tensor is flattened.
  std::optional<std::int64_t> axis = std::nullopt;
  std::optional<DType> dtype = std::nullopt;
};

/// NumPy's older forms of the two above.
Tensor cumsum(const Tensor& x, const CumsumOptions& options = {});
Tensor cumprod(const Tensor& x, const CumsumOptions& options = {});

/// The largest or the smallest element so far. NaN propagates.
Tensor cumulative_max(const Tensor& x, std::int64_t axis = 0);
Tensor cumulative_min(const Tensor& x, std::int64_t axis = 0);

// These leave NaNs out. Where nothing is left, a sum is 0, a product 1, and any other result NaN.

Tensor nansum(const Tensor& x, const SumOptions& options = {});
Tensor nanprod(const Tensor& x, const SumOptions& options = {});
Tensor nanmean(const Tensor& x, const SumOptions& options = {});
Tensor nanvar(const Tensor& x, const VarianceOptions& options = {});
Tensor nanstd(const Tensor& x, const VarianceOptions& options = {});
Tensor nanmin(const Tensor& x, const ReduceOptions& options = {});
Tensor nanmax(const Tensor& x, const ReduceOptions& options = {});
Tensor nancumsum(const Tensor& x, const CumsumOptions& options = {});
Tensor nancumprod(const Tensor& x, const CumsumOptions& options = {});
/// These two wait, since a slice of only NaNs is a ValueError.
Tensor nanargmin(const Tensor& x, const ReduceOptions& options = {});
Tensor nanargmax(const Tensor& x, const ReduceOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
