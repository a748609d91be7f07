// The reductions that leave NaNs out.

#include "base/constants.hpp"
#include "base/error.hpp"
#include "library/ops/support.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

Tensor nans_replaced(const Tensor& x, double value) { return is_inexact(x.dtype()) ? where(isnan(x), value, x) : x; }

/// How many elements over the axes are not NaN, in the real dtype of `like`.
Tensor count_of_numbers(const Tensor& x, const Axes& axis, bool keepdims, const Tensor& like) {
  const DType counter = ops::position_dtype(x.size());
  return astype(sum(~isnan(x), {axis, counter, keepdims}), part_dtype(like.dtype()));
}

Tensor nan_variance(std::string_view name, const Tensor& x, const VarianceOptions& options) {
  resolve_axes(name, options.axis, x.shape().size());
  const Tensor values = ops::as_computed(x);
  const Tensor deviations = where(isnan(x), 0, values - nanmean(values, {.axis = options.axis, .keepdims = true}));
  const Tensor squares =
      is_complex(x.dtype()) ? square(real(deviations)) + square(imag(deviations)) : square(deviations);
  const Tensor divisor = count_of_numbers(x, options.axis, options.keepdims, values) - options.correction;
  return where(divisor > 0, sum(squares, {.axis = options.axis, .keepdims = options.keepdims}) / divisor, not_a_number);
}

Tensor with_infinity(const Tensor& x) { return float_layout(x.dtype()).has_infinity ? x : ops::as_computed(x); }

using Extreme = Tensor (*)(const Tensor&, const ReduceOptions&);

Tensor nan_extreme(std::string_view name, Extreme reduce, double loser, const Tensor& x, const ReduceOptions& options) {
  ops::refuse_unordered(name, x);
  resolve_axes(name, options.axis, x.shape().size());
  const Tensor extreme = astype(reduce(nans_replaced(with_infinity(x), loser), options), x.dtype());
  return is_float(x.dtype()) ? where(all(isnan(x), options), not_a_number, extreme) : extreme;
}

Tensor nan_position(std::string_view name, Extreme find, double loser, const Tensor& x, const ReduceOptions& options) {
  ops::refuse_unordered(name, x);
  resolve_axes(name, options.axis, x.shape().size());
  if (!is_float(x.dtype())) return find(x, options);
  const Tensor position = find(nans_replaced(with_infinity(x), loser), options);
  const Tensor lacks_numbers = any(all(isnan(x), options));
  eval(position, lacks_numbers);
  if (lacks_numbers.item<bool>()) fail<ValueError>("{}: All-NaN slice encountered", name);
  return position;
}

}  // namespace

Tensor nansum(const Tensor& x, const SumOptions& options) { return sum(nans_replaced(x, 0), options); }
Tensor nanprod(const Tensor& x, const SumOptions& options) { return prod(nans_replaced(x, 1), options); }
Tensor nancumsum(const Tensor& x, const CumsumOptions& options) { return cumsum(nans_replaced(x, 0), options); }
Tensor nancumprod(const Tensor& x, const CumsumOptions& options) { return cumprod(nans_replaced(x, 1), options); }

Tensor nanmean(const Tensor& x, const SumOptions& options) {
  if (!is_inexact(x.dtype())) return mean(x, options);
  const DType dtype = options.dtype.value_or(x.dtype());
  if (!is_inexact(dtype)) fail<TypeError>("nanmean: the dtype must be floating, not {}", dtype_name(dtype));
  const Tensor total = nansum(x, {options.axis, compute_dtype(dtype), options.keepdims});
  return astype(total / count_of_numbers(x, options.axis, options.keepdims, total), dtype);
}

Tensor nanvar(const Tensor& x, const VarianceOptions& options) {
  return is_inexact(x.dtype()) ? astype(nan_variance("nanvar", x, options), part_dtype(x.dtype())) : var(x, options);
}

Tensor nanstd(const Tensor& x, const VarianceOptions& options) {
  return is_inexact(x.dtype()) ? astype(sqrt(nan_variance("nanstd", x, options)), part_dtype(x.dtype()))
                               : tenure::std(x, options);
}

Tensor nanmin(const Tensor& x, const ReduceOptions& options) {
  return nan_extreme("nanmin", min, infinity, x, options);
}
Tensor nanmax(const Tensor& x, const ReduceOptions& options) {
  return nan_extreme("nanmax", max, -infinity, x, options);
}
Tensor nanargmin(const Tensor& x, const ReduceOptions& options) {
  return nan_position("nanargmin", argmin, infinity, x, options);
}
Tensor nanargmax(const Tensor& x, const ReduceOptions& options) {
  return nan_position("nanargmax", argmax, -infinity, x, options);
}

}  // namespace tenure
