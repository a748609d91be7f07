#include "frontend/functions/row.hpp"
#include "tenure/reduction.hpp"
#include "tenure/statistics.hpp"

namespace tenure::functions {
namespace {

// Python has these two functions' options in another order.

Tensor python_diff(const Tensor& x, std::int64_t n, std::int64_t axis, const std::optional<Operand>& prepend,
                   const std::optional<Operand>& append) {
  return diff(x, {axis, n, prepend, append});
}

Tensor python_norm(const Tensor& x, std::optional<double> ord, const Axes& axis, bool keepdims,
                   std::optional<DType> dtype) {
  return norm(x, {ord.value_or(2), axis, dtype, keepdims});
}

constexpr const char* reduce_parameters = "x, /, *, axis=None; keepdims=False";
constexpr const char* sum_parameters = "x, /, *, axis=None, dtype=None; keepdims=False";
constexpr const char* variance_parameters = "x, /, *, axis=None; correction|ddof=0.0, keepdims=False";
constexpr const char* cumulative_parameters = "x, /, *, axis=None, dtype=None, include_initial=False";
constexpr const char* cumsum_parameters = "x, /, axis=None, dtype=None";

}  // namespace

Entries reduction_entries() {
  return {
      row("sum", sum, sum_parameters,
          "The sum over the axes, by default all. Integers narrower than 64 bits are widened."),
      row("prod", prod, sum_parameters,
          "The product over the axes, by default all. Integers narrower than 64 bits are widened."),
      row("mean", mean, sum_parameters, "The mean over the axes, by default all."),
      row("var", var, variance_parameters,
          "The variance over the axes: the sum of squared deviations, divided by the count less the correction."),
      row("std", tenure::std, variance_parameters, "The square root of var."),
      row("min|amin", min, reduce_parameters, "The smallest element over the axes. NaN wins."),
      row("max|amax", max, reduce_parameters, "The largest element over the axes. NaN wins."),
      row("argmin", argmin, reduce_parameters, "The position of the first minimum, or of the first NaN."),
      row("argmax", argmax, reduce_parameters, "The position of the first maximum, or of the first NaN."),
      row("all", all, reduce_parameters, "Whether no element over the axes is zero."),
      row("any", any, reduce_parameters, "Whether some element over the axes is not zero."),
      row("count_nonzero", count_nonzero, reduce_parameters, "How many elements over the axes are not zero."),
      row("cumulative_sum", cumulative_sum, cumulative_parameters,
          "The running sums along an axis. include_initial puts a zero first."),
      row("cumulative_prod", cumulative_prod, cumulative_parameters,
          "The running products along an axis. include_initial puts a one first."),
      keeping_order(
          row("cumsum", cumsum, cumsum_parameters, "The running sums along an axis. By default x is flattened.")),
      keeping_order(
          row("cumprod", cumprod, cumsum_parameters, "The running products along an axis. By default x is flattened.")),
      row("cumulative_max", cumulative_max, "x, /, *, axis=0", "The largest element so far along an axis. NaN wins."),
      row("cumulative_min", cumulative_min, "x, /, *, axis=0", "The smallest element so far along an axis. NaN wins."),
      row("ptp", ptp, reduce_parameters, "max less min."),
      row("nansum", nansum, sum_parameters, "sum, with NaN as 0."),
      row("nanprod", nanprod, sum_parameters, "prod, with NaN as 1."),
      row("nanmean", nanmean, sum_parameters, "mean, with NaNs left out."),
      row("nanvar", nanvar, variance_parameters, "var, with NaNs left out."),
      row("nanstd", nanstd, variance_parameters, "std, with NaNs left out."),
      row("nanmin", nanmin, reduce_parameters, "min, with NaNs left out."),
      row("nanmax", nanmax, reduce_parameters, "max, with NaNs left out."),
      row("nanargmin", nanargmin, reduce_parameters,
          "argmin, with NaNs left out. A slice of only NaNs is a ValueError."),
      row("nanargmax", nanargmax, reduce_parameters,
          "argmax, with NaNs left out. A slice of only NaNs is a ValueError."),
      row("nancumsum", nancumsum, cumsum_parameters, "cumsum, with NaN as 0."),
      row("nancumprod", nancumprod, cumsum_parameters, "cumprod, with NaN as 1."),
      row("diff", python_diff, "x, /, *, n=1, axis=-1, prepend=None, append=None;",
          "Each element less the one before it along an axis, n times over."),
      row("softmax", softmax, "x, axis=None", "exp(x) over its sum along the axes, by default all, without overflow."),
      row("logsumexp", logsumexp, "x|a, axis=None, *, keepdims=False", "log(sum(exp(x))), without overflow."),
      row("norm", python_norm, "x, ord=None, axis=None, keepdims=False, *, dtype=None",
          "The vector norm over the axes, by default all. ord is a real number or an infinity, by default 2."),
  };
}

}  // namespace tenure::functions
