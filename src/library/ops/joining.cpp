#include "tenure/joining.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

/// `left + right` modulo `extent`, for a `left` that is reduced already. Nothing overflows.
std::int64_t add_modulo(std::int64_t left, std::int64_t right, std::int64_t extent) {
  return extent == 0 ? 0 : (left + right % extent + extent) % extent;
}

Tensor rolled(const Tensor& x, std::size_t axis, std::int64_t distance) {
  if (distance == 0) return x;
  return concat({ops::along(x, axis, slice(-distance, std::nullopt)), ops::along(x, axis, slice(0, -distance))},
                {.axis = static_cast<std::int64_t>(axis)});
}

enum class Copies : std::uint8_t { OfTheAxis, OfEachSlice };

/// Lengthens each axis by its count: a broadcast along a new axis, which is then merged with the old one.
Tensor multiplied(std::string_view name, const Tensor& x, const Shape& counts, Copies copies) {
  Shape shape = x.shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (counts[axis] < 0) fail<ValueError>("{}: a count is negative: {}", name, counts[axis]);
    if (__builtin_mul_overflow(shape[axis], counts[axis], &shape[axis])) {
      fail<ValueError>("{}: {} copies of shape {} are too many", name, counts[axis], to_string(x.shape()));
    }
  }
  check_shape(name, shape);
  if (element_count(shape) == 0) return core::filled(name, shape, 0, x.dtype(), core::context_of(x));

  const ir::Layout packed = ir::packed_layout(x.shape());
  Shape extents;
  ir::Layout layout;
  const auto add_axis = [&](std::int64_t extent, std::int64_t stride) {
    if (extent == 1) return;
    extents.push_back(extent);
    layout.strides.push_back(stride);
  };
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (copies == Copies::OfTheAxis) add_axis(counts[axis], 0);
    add_axis(x.shape()[axis], packed.stride(axis));
    if (copies == Copies::OfEachSlice) add_axis(counts[axis], 0);
  }
  check_shape(name, extents);
  return reshape(core::view(core::snapshot_if_shared(x), extents, layout), shape);
}

Tensor repeat_evenly(const Tensor& x, std::size_t axis, std::int64_t count) {
  const Shape counts = ops::with_extent(Shape::filled(x.shape().size(), 1), axis, count);
  return multiplied("repeat", x, counts, Copies::OfEachSlice);
}

/// The source slice of each output position is the number of runs of repeats that have ended before it.
Tensor repeat_unevenly(const Tensor& x, std::size_t axis, const Tensor& counts) {
  const Tensor ends = cumulative_sum(counts);
  // The first sum that overflows is negative.
  const auto total = where(any((counts < 0) | (ends < 0)), -1, ends[-1]).item<std::int64_t>();
  if (total < 0) fail<ValueError>("repeat: a count is negative, or their sum does not fit 64 bits");
  check_shape("repeat", ops::with_extent(x.shape(), axis, total));
  if (total == 0) return repeat_evenly(x, axis, 0);
  const Tensor ending_here = ops::update(core::filled("repeat", {total}, 0, int64, core::context_of(x)), {},
                                         ones_like(ends), where(ends < total, ends, ops::skipped), ir::Op::Add);
  return ops::take_unchecked(x, cumulative_sum(ending_here), axis);
}

}  // namespace

Tensor stack(const std::vector<Tensor>& arrays, const StackOptions& options) {
  if (arrays.empty()) fail<ValueError>("stack: needs at least one tensor");
  const Shape& shape = arrays[0].shape();
  check_shape("stack", Shape::filled(shape.size() + 1, 1));
  resolve_axis("stack", options.axis, shape.size() + 1);
  std::vector<Tensor> slices;
  slices.reserve(arrays.size());
  for (const Tensor& x : arrays) {
    core::check_same_device("stack", arrays[0], x);
    if (x.shape() != shape) fail<ValueError>("stack: shapes differ: {} and {}", to_string(shape), to_string(x.shape()));
    slices.push_back(expand_dims(x, options.axis));
  }
  return concat(slices, {.axis = options.axis});
}

std::vector<Tensor> unstack(const Tensor& x, const StackOptions& options) {
  const std::size_t axis = resolve_axis("unstack", options.axis, x.shape().size());
  std::vector<Tensor> slices;
  slices.reserve(static_cast<std::size_t>(x.shape()[axis]));
  for (std::int64_t position = 0; position < x.shape()[axis]; ++position) {
    slices.push_back(ops::along(x, axis, position));
  }
  return slices;
}

Tensor roll(const Tensor& x, const Shape& shift, const RollOptions& options) {
  if (options.axis.is_all()) return reshape(roll(ops::flattened(x), shift, {.axis = 0}), x.shape());
  const Shape& axes = options.axis.list();
  if (shift.size() != axes.size() && shift.size() != 1 && axes.size() != 1) {
    fail<ValueError>("roll: shifts {} do not match axes {}", to_string(shift), to_string(axes));
  }
  // As in NumPy, an axis may come up more than once.
  Shape distances = Shape::filled(x.shape().size(), 0);
  for (std::size_t pair = 0; pair < (shift.size() == 1 ? axes.size() : shift.size()); ++pair) {
    const std::size_t axis = resolve_axis("roll", axes[pair % axes.size()], distances.size());
    distances[axis] = add_modulo(distances[axis], shift[pair % shift.size()], x.shape()[axis]);
  }
  Tensor result = x;
  for (std::size_t axis = 0; axis < distances.size(); ++axis) result = rolled(result, axis, distances[axis]);
  return core::snapshot_if_shared(result);
}

Tensor tile(const Tensor& x, const Shape& repetitions) {
  const std::size_t rank = std::max(x.shape().size(), repetitions.size());
  check_shape("tile", Shape::filled(rank, 1));
  const auto with_leading_ones = [&](const Shape& values) {
    Shape padded = Shape::filled(rank, 1);
    std::ranges::copy_backward(values, padded.end());
    return padded;
  };
  return multiplied("tile", reshape(x, with_leading_ones(x.shape())), with_leading_ones(repetitions),
                    Copies::OfTheAxis);
}

Tensor repeat(const Tensor& x, const Operand& repeats, const RepeatOptions& options) {
  const Tensor source = options.axis ? x : ops::flattened(x);
  const std::size_t axis = resolve_axis("repeat", options.axis.value_or(0), source.shape().size());
  const Tensor* counts = repeats.tensor();
  const DType dtype = counts != nullptr ? counts->dtype() : core::natural_dtype(*repeats.scalar());
  if (is_inexact(dtype) || is_field(dtype))
    fail<TypeError>("repeat: the counts must be integers, not {}", dtype_name(dtype));
  if (counts == nullptr) {
    if (dtype == uint64) fail<ValueError>("repeat: {} copies are too many", core::to_double(*repeats.scalar()));
    return repeat_evenly(source, axis, core::real_part<std::int64_t>(*repeats.scalar()));
  }

  core::check_same_device("repeat", x, *counts);
  const std::int64_t extent = source.shape()[axis];
  if (counts->ndim() > 1 || (counts->size() != 1 && counts->size() != extent)) {
    fail<ValueError>("repeat: needs one count, or one for each of {} slices, but their shape is {}", extent,
                     to_string(counts->shape()));
  }
  if (counts->size() == 0) return source;
  if (counts->size() == 1) return repeat_evenly(source, axis, astype(*counts, int64).item<std::int64_t>());
  return repeat_unevenly(source, axis, astype(*counts, int64));
}

}  // namespace tenure
