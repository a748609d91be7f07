// Ranges, weighted means and covariances.

#include <algorithm>

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/support.hpp"
#include "tenure/creation.hpp"
#include "tenure/diagonals.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/matmul.hpp"
#include "tenure/reduction.hpp"
#include "tenure/statistics.hpp"

namespace tenure {
namespace {

/// The weights with the rank of `x`.
Tensor aligned_weights(const Tensor& x, const Tensor& weights, const Axes& axis) {
  if (weights.shape() == x.shape()) return weights;
  if (axis.is_all())
    fail<TypeError>("average: an axis is needed, since the weights have shape {} and the tensor {}",
                    to_string(weights.shape()), to_string(x.shape()));
  Shape extents;
  Shape leading;
  for (const std::int64_t given : axis.list()) {
    leading.push_back(std::ssize(extents));
    extents.push_back(ops::extent_at("average", x, given));
  }
  if (weights.shape() != extents)
    fail<ValueError>("average: the weights need the shape {}, not {}", to_string(extents), to_string(weights.shape()));
  while (extents.size() < x.shape().size()) extents.push_back(1);
  return moveaxis(reshape(weights, extents), leading, axis.list());
}

/// A row for each variable.
Tensor as_variables(const Tensor& x, bool rowvar) {
  ops::refuse_field("cov", x);
  if (x.ndim() > 2) fail<ValueError>("cov: needs at most two axes, but the shape is {}", to_string(x.shape()));
  return rowvar || x.ndim() < 2 ? atleast_2d(x) : matrix_transpose(x);
}

Tensor observation_weights(std::string_view name, const std::optional<Tensor>& given, const Tensor& variables) {
  const CreateOptions real_beside{part_dtype(variables.dtype()), variables.device()};
  const Shape shape = {variables.shape()[1]};
  if (!given) return ones(shape, real_beside);
  if (given->shape() != shape)
    fail<ValueError>("cov: {} need the shape {}, not {}", name, to_string(shape), to_string(given->shape()));
  if (any(*given < 0).item<bool>()) fail<ValueError>("cov: {} cannot be negative", name);
  if (name == "fweights" && any(*given != round(*given)).item<bool>()) fail<TypeError>("cov: fweights must be integer");
  return ops::as_tensor("cov", *given, *real_beside.dtype, variables);
}

}  // namespace

Tensor ptp(const Tensor& x, const ReduceOptions& options) { return max(x, options) - min(x, options); }

Tensor average(const Tensor& x, const AverageOptions& options) {
  const SumOptions over{.axis = options.axis, .keepdims = options.keepdims};
  if (!options.weights) return mean(x, over);
  const DType dtype = result_type(ops::as_inexact("average", x).dtype(), options.weights->dtype());
  const Tensor weights =
      ops::as_tensor("average", aligned_weights(x, *options.weights, options.axis), compute_dtype(dtype), x);
  return astype(sum(x * weights, over) / sum(weights, over), dtype);
}

Tensor cov(const Tensor& x, const CovarianceOptions& options) {
  Tensor variables = as_variables(x, options.rowvar);
  if (options.y)
    variables = concat(
        {variables, as_variables(*options.y, options.rowvar || options.y->ndim() < 2 || options.y->shape()[0] == 1)});
  const DType dtype = options.dtype.value_or(result_type(variables.dtype(), float64));
  if (!is_inexact(dtype)) fail<TypeError>("cov: the dtype must be floating, not {}", dtype_name(dtype));
  variables = astype(variables, compute_dtype(dtype));
  const std::int64_t ddof = options.ddof.value_or(options.bias ? 0 : 1);
  if (!options.fweights && !options.aweights) {
    const Tensor centred = variables - mean(variables, {.axis = 1, .keepdims = true});
    const std::int64_t divisor = std::max<std::int64_t>(variables.shape()[1] - ddof, 0);
    return squeeze(astype(matmul(centred, conj(matrix_transpose(centred))) / divisor, dtype));
  }
  const Tensor importances = observation_weights("aweights", options.aweights, variables);
  const Tensor weights = observation_weights("fweights", options.fweights, variables) * importances;
  const Tensor total = sum(weights);
  const Tensor centred = variables - sum(variables * weights, {.axis = 1, .keepdims = true}) / total;
  const Tensor divisor = maximum(total - ddof * sum(weights * importances) / total, 0);
  return squeeze(astype(matmul(centred, conj(matrix_transpose(centred * weights))) / divisor, dtype));
}

Tensor corrcoef(const Tensor& x, const CorrelationOptions& options) {
  const Tensor covariances = cov(x, {.y = options.y, .rowvar = options.rowvar, .dtype = options.dtype});
  if (covariances.ndim() == 0) return covariances / covariances;
  const Tensor deviations = sqrt(real(diagonal(covariances)));
  const Tensor ratios = covariances / expand_dims(deviations, 1) / deviations;
  const auto bounded = [](const Tensor& part) { return clip(part, {-1, 1}); };
  return is_complex(ratios.dtype()) ? complex_from_parts(bounded(real(ratios)), bounded(imag(ratios)))
                                    : bounded(ratios);
}

}  // namespace tenure
