#include "tenure/reduction.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "ops/support.hpp"
#include "tenure/elementwise.hpp"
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
  /// Without those of extent 1.
  AxisMask axes;
  /// The elements behind each result.
  std::int64_t count;
  Shape shape;
};

Tensor filled_beside(const Tensor& x, const Shape& shape, DType dtype, Scalar value) {
  const Tensor element = ops::scalar_tensor("reduce", value, dtype, ops::node_of(x)->context);
  return ops::elementwise(ir::Op::Copy, dtype, shape, {ops::node_of(element)});
}

/// The sum and the product of bools are `any` and `all`.
Reducer for_dtype(Reducer reducer, DType dtype) {
  if (dtype != bool_) return reducer;
  return reducer == Reducer::Sum ? Reducer::Max : reducer == Reducer::Product ? Reducer::Min : reducer;
}

Tensor reduce(Reducer reducer, const Tensor& x, const Reduction& over) {
  const DType dtype = ir::finds_position(reducer) ? int64 : x.dtype();
  if (over.count == 0) {
    if (reducer != Reducer::Sum && reducer != Reducer::Product) {
      fail<ValueError>("{}: there are no elements to reduce in shape {}", over.name, to_string(x.shape()));
    }
    return filled_beside(x, over.shape, dtype, reducer == Reducer::Sum ? 0 : 1);
  }
  if (over.axes == 0)
    return ir::finds_position(reducer) ? filled_beside(x, over.shape, dtype, 0) : reshape(x, over.shape);
  return ops::wrap(schedule::record({.kind = NodeKind::Reduce,
                                     .dtype = dtype,
                                     .shape = over.shape,
                                     .reducer = for_dtype(reducer, dtype),
                                     .axes = over.axes},
                                    {ops::node_of(x)}));
}

Tensor reduce(std::string_view name, Reducer reducer, const Tensor& x, const ReduceOptions& options) {
  return reduce(reducer, x, {name, x, options.axis, options.keepdims});
}

Tensor widened_for_sum(const Tensor& x, const std::optional<DType>& dtype) {
  return astype(x, dtype.value_or(is_float(x.dtype()) ? x.dtype() : is_unsigned(x.dtype()) ? uint64 : int64));
}

Tensor as_floating(const Tensor& x) { return is_float(x.dtype()) ? x : astype(x, float64); }

Tensor mean_over(const Tensor& x, const Reduction& over) { return reduce(Reducer::Sum, x, over) / over.count; }

/// Two passes: the mean of the squares less the square of the mean would cancel.
Tensor variance(std::string_view name, const Tensor& x, const VarianceOptions& options) {
  const Tensor values = as_floating(x);
  const Tensor deviations = values - mean_over(values, {name, x, options.axis, true});
  const Reduction over(name, x, options.axis, options.keepdims);
  return reduce(Reducer::Sum, square(deviations), over) /
         std::max(static_cast<double>(over.count) - options.correction, 0.0);
}

/// Puts a zero in front of every line along `axis`.
Tensor with_initial_zero(const Tensor& x, std::size_t axis) {
  Shape shape = x.shape();
  ++shape[axis];
  check_shape("cumulative_sum", shape);
  if (x.size() == 0) return filled_beside(x, shape, x.dtype(), 0);

  runtime::Context& context = ops::node_of(x)->context;
  ir::Layout line_starts = ir::packed_layout(x.shape());
  const std::int64_t step = std::exchange(line_starts.strides[axis], 0);
  Shape line = Shape::filled(shape.size(), 1);
  line[axis] = shape[axis];
  const Tensor place = ops::iota(line, context);
  const Tensor positions = ops::view(ops::iota(x.shape(), context), shape, line_starts) + maximum(place - 1, 0) * step;
  const Tensor source =
      ops::node_of(x)->is_view() ? ops::elementwise(ir::Op::Copy, x.dtype(), x.shape(), {ops::node_of(x)}) : x;
  const Tensor shifted = ops::wrap(
      schedule::record({NodeKind::Gather, x.dtype(), shape}, {ops::node_of(source), ops::node_of(positions)}));
  return where(place > 0, shifted, false);
}

}  // namespace

Tensor sum(const Tensor& x, const SumOptions& options) {
  return reduce("sum", Reducer::Sum, widened_for_sum(x, options.dtype), {options.axis, options.keepdims});
}

Tensor prod(const Tensor& x, const SumOptions& options) {
  return reduce("prod", Reducer::Product, widened_for_sum(x, options.dtype), {options.axis, options.keepdims});
}

Tensor mean(const Tensor& x, const SumOptions& options) {
  const Tensor values = options.dtype ? astype(x, *options.dtype) : as_floating(x);
  return astype(mean_over(values, {"mean", x, options.axis, options.keepdims}), values.dtype());
}

Tensor var(const Tensor& x, const VarianceOptions& options) { return variance("var", x, options); }
Tensor std(const Tensor& x, const VarianceOptions& options) { return sqrt(variance("std", x, options)); }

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
  if (!options.axis && x.ndim() > 1)
    fail<ValueError>("cumulative_sum: an axis is needed for shape {}", to_string(x.shape()));
  Tensor sums = widened_for_sum(x.ndim() == 0 ? reshape(x, {1}) : x, options.dtype);
  const std::size_t axis = resolve_axis("cumulative_sum", options.axis.value_or(0), sums.shape().size());
  if (sums.shape()[axis] > 1) {
    sums = ops::wrap(schedule::record({.kind = NodeKind::Scan,
                                       .dtype = sums.dtype(),
                                       .shape = sums.shape(),
                                       .reducer = for_dtype(Reducer::Sum, sums.dtype()),
                                       .axes = axis_bit(axis)},
                                      {ops::node_of(sums)}));
  }
  return options.include_initial ? with_initial_zero(sums, axis) : sums;
}

}  // namespace tenure
