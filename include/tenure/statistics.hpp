#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tenure/reduction.hpp"
#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

Tensor count_nonzero(const Tensor& x, const ReduceOptions& options = {});

struct DiffOptions {
  std::int64_t axis = -1;
  std::int64_t n = 1;
  std::optional<Operand> prepend = std::nullopt;
  std::optional<Operand> append = std::nullopt;
};

Tensor diff(const Tensor& x, const DiffOptions& options = {});

struct SoftmaxOptions {
  /// By default all axes, as in SciPy.
  Axes axis = {};
};

Tensor softmax(const Tensor& x, const SoftmaxOptions& options = {});
/// `log(sum(exp(x)))` without overflow.
Tensor logsumexp(const Tensor& x, const ReduceOptions& options = {});

struct NormOptions {
  /// Any real number, or an infinity.
  double ord = 2;
  Axes axis = {};
  std::optional<DType> dtype = std::nullopt;
  bool keepdims = false;
};

/// The vector norm over the axes.
Tensor norm(const Tensor& x, const NormOptions& options = {});

/// The largest element less the smallest.
Tensor ptp(const Tensor& x, const ReduceOptions& options = {});

struct AverageOptions {
  Axes axis = {};
  /// With the shape of the tensor, or that of the axes in their given order.
  std::optional<Tensor> weights = std::nullopt;
  bool keepdims = false;
};

/// The weighted mean. It is not finite where the weights sum to zero.
Tensor average(const Tensor& x, const AverageOptions& options = {});

Tensor median(const Tensor& x, const ReduceOptions& options = {});
Tensor nanmedian(const Tensor& x, const ReduceOptions& options = {});

struct QuantileOptions {
  Axes axis = {};
  /// Any of NumPy's thirteen, such as "lower", "nearest" or "hazen".
  std::string method = "linear";
  bool keepdims = false;
};

/// The axes of `q` come first in the result. A tensor `q` is read, to check that it is from 0 to 1.
Tensor quantile(const Tensor& x, const Operand& q, const QuantileOptions& options = {});
Tensor nanquantile(const Tensor& x, const Operand& q, const QuantileOptions& options = {});
/// The same with `q` from 0 to 100.
Tensor percentile(const Tensor& x, const Operand& q, const QuantileOptions& options = {});
Tensor nanpercentile(const Tensor& x, const Operand& q, const QuantileOptions& options = {});

struct CovarianceOptions {
  /// More variables.
  std::optional<Tensor> y = std::nullopt;
  /// Whether each row is a variable. Otherwise each column is.
  bool rowvar = true;
  /// Makes the default of `ddof` 0, and not 1.
  bool bias = false;
  std::optional<std::int64_t> ddof = std::nullopt;
  /// How often each observation occurred, and how much it counts. They are read, to check that none is negative.
  std::optional<Tensor> fweights = std::nullopt;
  std::optional<Tensor> aweights = std::nullopt;
  /// By default `float64` or `complex128`.
  std::optional<DType> dtype = std::nullopt;
};

Tensor cov(const Tensor& x, const CovarianceOptions& options = {});

struct CorrelationOptions {
  std::optional<Tensor> y = std::nullopt;
  bool rowvar = true;
  std::optional<DType> dtype = std::nullopt;
};

/// Pearson's coefficients.
Tensor corrcoef(const Tensor& x, const CorrelationOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
