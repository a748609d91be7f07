#include "tenure/reduction.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "compiler/schedules/launch.hpp"
#include "library/ops/rescaling.hpp"
#include "library/ops/support.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

using ir::NodeKind;
using ir::Reducer;

/// The axes of one call, checked.
struct Reduction {
  Reduction(std::string_view name, const Tensor& x, const Axes& axis, bool keepdims)
      : name(name), axes(resolve_axes(name, axis, x.shape().size())), count(element_count(x.shape(), axes)) {
    for (std::size_t position = 0; position < x.shape().size(); ++position) {
      const std::int64_t extent = x.shape()[position];
      if (!has_axis(axes, position) || keepdims) shape.push_back(has_axis(axes, position) ? 1 : extent);
      if (extent == 1) axes &= ~axis_bit(position);
    }
  }

  std::string_view name;
  /// The reduced axes, without those of extent 1.
  AxisMask axes;
  /// The number of elements reduced into each result.
  std::int64_t count;
  Shape shape;
};

Tensor filled_beside(const Tensor& x, const Shape& shape, DType dtype, Scalar value) {
  return core::filled("reduce", shape, value, dtype, core::context_of(x));
}

/// The sum and the product of bools are `any` and `all`.
Reducer for_dtype(Reducer reducer, DType dtype) {
  if (dtype != bool_) return reducer;
  return reducer == Reducer::Sum ? Reducer::Max : reducer == Reducer::Product ? Reducer::Min : reducer;
}

/// Floats are combined in the row-major order of the reduced axes. So if another of those than the last is the
/// contiguous one, as in `sum(x.T)`, the two are swapped.
Tensor in_memory_order(const Tensor& x, AxisMask axes) {
  if (std::has_single_bit(axes)) return x;
  const std::size_t best = core::node_of(x)->patterns.best_row_axis(x.shape(), axes);
  return swapaxes(x, static_cast<std::int64_t>(best), static_cast<std::int64_t>(std::bit_width(axes)) - 1);
}

/// Where each line has vectors of its own, a short line leaves most lanes empty. So such lines are reduced by
/// themselves first, a lane for each. That fuses with the rest of the reduction, and stores nothing. The lines of a
/// large product are reduced first too, since it can then be computed a block of lines at a time.
Tensor with_lines_reduced(const ir::Operation& whole, const Tensor& x) {
  if (std::has_single_bit(whole.axes)) return x;
  const graph::NodePtr node = core::node_of(x);
  const ir::Target& target = node->context.target();
  const ir::ReductionOrder order = node->patterns.order_for(whole, x.shape(), target);
  const auto last = static_cast<std::size_t>(std::bit_width(whole.axes)) - 1;
  const std::int64_t length = x.shape()[last];
  // A lane for each line of quantised weights would have to gather their bytes.
  const bool are_short = order.by_lines && node->block_strides == 0 && length <= schedules::max_short_row &&
                         length < schedules::row_accumulators(order, target);
  const bool are_of_product =
      node->patterns.large_product_depth() > 0 && whole.reducer == Reducer::Sum && length > schedules::max_short_row;
  if (!are_short && !are_of_product) return x;
  ir::Operation lines = whole;
  lines.shape = x.shape();
  lines.shape[last] = 1;
  lines.axes = axis_bit(last);
  return core::wrap(engine::record(std::move(lines), {node}));
}

/// Records a Reduce or a Scan, whose result is not yet rounded to a 16-bit float.
Tensor folded(NodeKind kind, Reducer reducer, const Tensor& x, const Shape& shape, AxisMask axes) {
  const auto fold = [&](Reducer by, const Tensor& values) {
    const DType dtype = ir::finds_position(by) ? int64 : values.dtype();
    ir::Operation whole{.kind = kind, .dtype = dtype, .shape = shape, .reducer = for_dtype(by, dtype), .axes = axes};
    const Tensor input = is_inexact(dtype) ? with_lines_reduced(whole, in_memory_order(values, axes)) : values;
    for (std::size_t axis = 0; axis < input.shape().size(); ++axis) {
      if (input.shape()[axis] == 1) whole.axes &= ~axis_bit(axis);
    }
    return core::wrap(engine::record(std::move(whole), {core::node_of(input)}));
  };
  const bool multiplies_floats = reducer == Reducer::Product && is_inexact(x.dtype());
  return multiplies_floats ? ops::rescaled_product(ops::as_computed(x), fold) : fold(reducer, ops::as_computed(x));
}

Tensor reduce(Reducer reducer, const Tensor& x, const Reduction& over) {
  const DType dtype = ir::finds_position(reducer) ? int64 : x.dtype();
  const bool compares = reducer != Reducer::Sum && reducer != Reducer::Product;
  if (compares && (is_complex(x.dtype()) || is_field(x.dtype())))
    fail<TypeError>("{}: not defined for {}", over.name, dtype_name(x.dtype()));
  if (over.count == 0) {
    if (compares) fail<ValueError>("{}: there are no elements to reduce in shape {}", over.name, to_string(x.shape()));
    return filled_beside(x, over.shape, dtype, reducer == Reducer::Sum ? 0 : 1);
  }
  if (over.axes == 0)
    return ir::finds_position(reducer) ? filled_beside(x, over.shape, dtype, 0)
                                       : core::snapshot_if_shared(reshape(x, over.shape));
  return astype(folded(NodeKind::Reduce, reducer, x, over.shape, over.axes), dtype);
}

Tensor reduce(std::string_view name, Reducer reducer, const Tensor& x, const ReduceOptions& options) {
  return reduce(reducer, x, {name, x, options.axis, options.keepdims});
}

Tensor widened_for_sum(const Tensor& x, const std::optional<DType>& dtype) {
  const bool stays = is_inexact(x.dtype()) || is_field(x.dtype());
  return ops::promoted("dtype", x, dtype.value_or(stays ? x.dtype() : is_unsigned(x.dtype()) ? uint64 : int64));
}

ops::Total total_over(const Reduction& over) {
  return [over](const Tensor& terms) { return reduce(Reducer::Sum, terms, over); };
}

/// `values` are `x` in the dtype of the mean. The result is not yet rounded to a 16-bit float.
Tensor mean_over(const Tensor& x, const Tensor& values, const Reduction& over) {
  if (is_complex(values.dtype()))
    return complex_from_parts(mean_over(x, real(values), over), mean_over(x, imag(values), over));
  if (ops::needs_rescaling(x.dtype()) && ops::needs_rescaling(values.dtype()) && over.count > 1)
    return ops::rescaled_mean(ops::as_computed(values), over.count, total_over(over));
  return reduce(Reducer::Sum, ops::as_computed(values), over) / over.count;
}

/// The variance, or its root. It takes two passes, because the mean of the squares minus the square of the mean would
/// suffer cancellation.
Tensor spread(std::string_view name, const Tensor& x, const VarianceOptions& options, bool takes_root) {
  const Tensor values = ops::as_computed(ops::as_inexact(name, x));
  const Tensor centre = mean_over(x, values, {name, x, options.axis, true});
  const Reduction over(name, x, options.axis, options.keepdims);
  const double divisor = std::max(static_cast<double>(over.count) - options.correction, 0.0);
  if (!ops::needs_rescaling(x.dtype())) {
    const Tensor variance = reduce(Reducer::Sum, square(values - centre), over) / divisor;
    return takes_root ? sqrt(variance) : variance;
  }
  const auto [total, scale] = ops::rescaled_squares(values, centre, total_over(over));
  return (takes_root ? sqrt(total / divisor) : total / divisor * scale) * scale;
}

Tensor rounded_like(const Tensor& x, const Tensor& result) {
  return is_narrow_float(x.dtype()) ? astype(result, x.dtype()) : result;
}

Tensor cumulative(std::string_view name, Reducer reducer, const Tensor& x, const CumulativeOptions& options) {
  if (!options.axis && x.ndim() > 1) fail<ValueError>("{}: an axis is needed for shape {}", name, to_string(x.shape()));
  Tensor running = widened_for_sum(x.ndim() == 0 ? reshape(x, {1}) : x, options.dtype);
  const DType dtype = running.dtype();
  Shape shape = running.shape();
  const std::size_t axis = resolve_axis(name, options.axis.value_or(0), shape.size());
  if (shape[axis] > 1) running = astype(folded(NodeKind::Scan, reducer, running, shape, axis_bit(axis)), dtype);
  if (!options.include_initial) return core::snapshot_if_shared(running);
  shape[axis] = 1;
  const Tensor initial = filled_beside(x, shape, dtype, reducer == Reducer::Sum ? 0 : 1);
  return concat({initial, running}, {.axis = static_cast<std::int64_t>(axis)});
}

Tensor running_extreme(std::string_view name, Reducer reducer, const Tensor& x, std::int64_t axis) {
  ops::refuse_unordered(name, x);
  return cumulative(name, reducer, x, {.axis = axis, .dtype = x.dtype()});
}

}  // namespace

Tensor sum(const Tensor& x, const SumOptions& options) {
  return reduce("sum", Reducer::Sum, widened_for_sum(x, options.dtype), {options.axis, options.keepdims});
}

Tensor prod(const Tensor& x, const SumOptions& options) {
  return reduce("prod", Reducer::Product, widened_for_sum(x, options.dtype), {options.axis, options.keepdims});
}

Tensor mean(const Tensor& x, const SumOptions& options) {
  ops::refuse_field("mean", x);
  const Tensor values = options.dtype ? ops::promoted("mean", x, *options.dtype) : ops::as_inexact("mean", x);
  return astype(mean_over(x, values, {"mean", x, options.axis, options.keepdims}), values.dtype());
}

Tensor var(const Tensor& x, const VarianceOptions& options) {
  return rounded_like(x, spread("var", x, options, false));
}
Tensor std(const Tensor& x, const VarianceOptions& options) { return rounded_like(x, spread("std", x, options, true)); }

Tensor min(const Tensor& x, const ReduceOptions& options) { return reduce("min", Reducer::Min, x, options); }
Tensor max(const Tensor& x, const ReduceOptions& options) { return reduce("max", Reducer::Max, x, options); }
Tensor argmin(const Tensor& x, const ReduceOptions& options) { return reduce("argmin", Reducer::ArgMin, x, options); }
Tensor argmax(const Tensor& x, const ReduceOptions& options) { return reduce("argmax", Reducer::ArgMax, x, options); }
Tensor all(const Tensor& x, const ReduceOptions& options) {
  return reduce("all", Reducer::Product, astype(x, bool_), options);
}
Tensor any(const Tensor& x, const ReduceOptions& options) {
  return reduce("any", Reducer::Sum, astype(x, bool_), options);
}

Tensor cumulative_sum(const Tensor& x, const CumulativeOptions& options) {
  return cumulative("cumulative_sum", Reducer::Sum, x, options);
}

Tensor cumulative_prod(const Tensor& x, const CumulativeOptions& options) {
  return cumulative("cumulative_prod", Reducer::Product, x, options);
}

Tensor cumulative_max(const Tensor& x, std::int64_t axis) {
  return running_extreme("cumulative_max", Reducer::Max, x, axis);
}
Tensor cumulative_min(const Tensor& x, std::int64_t axis) {
  return running_extreme("cumulative_min", Reducer::Min, x, axis);
}

Tensor cumsum(const Tensor& x, const CumsumOptions& options) {
  return cumulative_sum(options.axis ? x : reshape(x, {x.size()}), {options.axis, options.dtype});
}

Tensor cumprod(const Tensor& x, const CumsumOptions& options) {
  return cumulative_prod(options.axis ? x : reshape(x, {x.size()}), {options.axis, options.dtype});
}

}  // namespace tenure
