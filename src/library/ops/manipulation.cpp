#include "tenure/manipulation.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "library/ops/support.hpp"

namespace tenure {

Tensor reshape(const Tensor& x, const Shape& shape) {
  if (shape == core::node_of(x)->shape()) return x;
  if (std::ranges::count(shape, -1) > 1) fail<ValueError>("reshape: only one extent may be -1: {}", to_string(shape));
  Shape result = shape;
  auto* unknown = std::ranges::find(result, -1);
  if (unknown != result.end()) *unknown = 1;
  check_shape("reshape", result);
  const std::int64_t known = element_count(result);
  if (unknown != result.end() && known > 0) *unknown = x.size() / known;
  if (element_count(result) != x.size() || (unknown != result.end() && known == 0)) {
    fail<ValueError>("reshape: shape {} cannot become {}", to_string(x.shape()), to_string(shape));
  }
  return core::view(x, result, ir::packed_layout(result));
}

Tensor permute_dims(const Tensor& x, const Shape& axes) {
  const Shape& source = x.shape();
  if (axes.size() != source.size()) {
    fail<ValueError>("permute_dims: axes {} do not match shape {}", to_string(axes), to_string(source));
  }
  resolve_axes("permute_dims", std::vector(axes.begin(), axes.end()), source.size());
  const ir::Layout packed = ir::packed_layout(source);
  Shape result;
  ir::Layout layout;
  for (const std::int64_t given : axes) {
    const std::size_t axis = resolve_axis("permute_dims", given, source.size());
    result.push_back(source[axis]);
    layout.strides.push_back(packed.stride(axis));
  }
  return core::view(x, result, layout);
}

Tensor matrix_transpose(const Tensor& x) {
  if (x.ndim() < 2)
    fail<ValueError>("matrix_transpose: needs two axes or more, but the shape is {}", to_string(x.shape()));
  Shape axes;
  for (int axis = 0; axis < x.ndim(); ++axis) axes.push_back(axis);
  std::swap(axes[axes.size() - 2], axes[axes.size() - 1]);
  return permute_dims(x, axes);
}

Tensor moveaxis(const Tensor& x, const Shape& source, const Shape& destination) {
  if (source.size() != destination.size()) {
    fail<ValueError>("moveaxis: source {} and destination {} differ in length", to_string(source),
                     to_string(destination));
  }
  const std::size_t rank = x.shape().size();
  const AxisMask moved = resolve_axes("moveaxis", std::vector(source.begin(), source.end()), rank);
  const AxisMask taken = resolve_axes("moveaxis", std::vector(destination.begin(), destination.end()), rank);
  Shape axes = Shape::filled(rank, 0);
  for (std::size_t move = 0; move < source.size(); ++move) {
    axes[resolve_axis("moveaxis", destination[move], rank)] = source[move];
  }
  std::size_t place = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (has_axis(moved, axis)) continue;
    while (has_axis(taken, place)) ++place;
    axes[place++] = static_cast<std::int64_t>(axis);
  }
  return permute_dims(x, axes);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (shape == core::node_of(x)->shape()) return x;
  check_shape("broadcast_to", shape);
  if (broadcast_shapes("broadcast_to", x.shape(), shape) != shape) {
    fail<ValueError>("broadcast_to: shape {} cannot become {}", to_string(x.shape()), to_string(shape));
  }
  return core::view(x, shape, ir::broadcast_layout(x.shape(), shape));
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape result;
  for (const Shape& shape : shapes) {
    check_shape("broadcast_shapes", shape);
    result = broadcast_shapes("broadcast_shapes", result, shape);
  }
  return result;
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& arrays) {
  Shape shape;
  for (const Tensor& x : arrays) {
    core::check_same_device("broadcast_arrays", arrays[0], x);
    shape = broadcast_shapes("broadcast_arrays", shape, x.shape());
  }
  std::vector<Tensor> views;
  views.reserve(arrays.size());
  for (const Tensor& x : arrays) views.push_back(broadcast_to(x, shape));
  return views;
}

Tensor expand_dims(const Tensor& x, const Axes& axis) {
  if (axis.is_all()) fail<ValueError>("expand_dims: an axis is needed");
  const std::size_t rank = x.shape().size() + axis.list().size();
  check_shape("expand_dims", Shape::filled(rank, 1));
  const AxisMask added = resolve_axes("expand_dims", axis, rank);
  Shape result;
  const auto* next = x.shape().begin();
  for (std::size_t position = 0; position < rank; ++position) result.push_back(has_axis(added, position) ? 1 : *next++);
  return reshape(x, result);
}

Tensor squeeze(const Tensor& x, const Axes& axis) {
  const Shape& source = x.shape();
  const AxisMask chosen = resolve_axes("squeeze", axis, source.size());
  Shape result;
  for (std::size_t position = 0; position < source.size(); ++position) {
    if (has_axis(chosen, position) && source[position] == 1) continue;
    if (has_axis(chosen, position) && !axis.is_all()) {
      fail<ValueError>("squeeze: axis {} of shape {} does not have extent 1", position, to_string(source));
    }
    result.push_back(source[position]);
  }
  return reshape(x, result);
}

Tensor flip(const Tensor& x, const FlipOptions& options) {
  const AxisMask flipped = resolve_axes("flip", options.axis, x.shape().size());
  std::vector<Index> entries;
  entries.reserve(x.shape().size());
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis)
    entries.emplace_back(Slice{.step = has_axis(flipped, axis) ? -1 : 1});
  return x.index(entries);
}

Tensor contiguous(const Tensor& x) {
  const graph::NodePtr& node = core::node_of(x);
  const bool is_whole = node->size == graph::base_of(node)->size && ir::is_packed(x.shape(), graph::layout_of(*node));
  return is_whole ? x : core::elementwise(ir::Op::Copy, x.dtype(), x.shape(), {node});
}

Tensor swapaxes(const Tensor& x, std::int64_t axis1, std::int64_t axis2) {
  std::vector<std::int64_t> axes(x.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[resolve_axis("swapaxes", axis1, axes.size())], axes[resolve_axis("swapaxes", axis2, axes.size())]);
  return permute_dims(x, axes);
}

Tensor ravel(const Tensor& x) {
  const bool is_in_order = ir::is_packed(x.shape(), graph::layout_of(*core::node_of(x)));
  return reshape(is_in_order ? x : contiguous(x), {x.size()});
}

}  // namespace tenure
