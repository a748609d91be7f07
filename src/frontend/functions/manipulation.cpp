#include "tenure/manipulation.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/joining.hpp"

namespace tenure::functions {
namespace {

using Views = Made<"tuple[Tensor, ...]">;

Handle python_reshape(const Handle& x, const Shape& shape, std::optional<bool> copy) {
  if (copy != true) {
    if (const auto view = x.view([&](const Tensor& base) { return reshape(base, shape); })) return *view;
  }
  if (copy == false) fail<ValueError>("reshape: copy is False, but no view of x has the shape {}", to_string(shape));
  return Handle(reshape(x.value(), shape));
}

Tensor python_permute_dims(const Tensor& x, const std::optional<Shape>& axes) {
  std::vector<std::int64_t> reversed(x.shape().size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return permute_dims(x, axes.value_or(reversed));
}

/// The standard makes this one bad axis an IndexError.
Tensor python_expand_dims(const Tensor& x, const Axes& axes) {
  const std::int64_t rank = x.ndim() + std::ssize(axes.list());
  for (const std::int64_t axis : axes.list()) {
    if (axis < -rank || axis >= rank) fail<IndexError>("expand_dims: axis {} is out of range for rank {}", axis, rank);
  }
  return expand_dims(x, axes);
}

Handle broadcast_view(const Handle& x, const Shape& shape) {
  return rearranged(x, [&](const Tensor& base) { return broadcast_to(base, shape); });
}

Handle python_broadcast_to(const Handle& x, const Shape& shape) { return broadcast_view(x, shape).read_only(); }

Views python_broadcast_arrays(const Given<"_ArrayLike">& arrays) {
  const std::vector<Value>& given = arrays.value.get<Sequence>()->items();
  const std::vector<Tensor> tensors = broadcast_arrays(arrays.tensors());
  std::vector<Value> views;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto* handle = given[i].get<Handle>();
    views.push_back({handle != nullptr ? broadcast_view(*handle, tensors[i].shape()) : Handle(tensors[i])});
  }
  return {Value{Sequence(Sequence::Kind::Tuple, std::move(views))}};
}

Shape python_broadcast_shapes(const Given<"_Axes">& given) {
  std::vector<Shape> shapes;
  for (const Value& item : given.value.get<Sequence>()->items())
    shapes.emplace_back(to_integers(item, {"broadcast_shapes", "each shape"}));
  return broadcast_shapes(shapes);
}

Views python_unstack(const Handle& x, std::int64_t given_axis) {
  const std::size_t axis = resolve_axis("unstack", given_axis, x.shape().size());
  std::vector<Index> entries(axis + 1, slice());
  std::vector<Value> views;
  views.reserve(static_cast<std::size_t>(x.shape()[axis]));
  for (std::int64_t position = 0; position < x.shape()[axis]; ++position) {
    entries[axis] = position;
    views.push_back({x.index(entries)});
  }
  return {Value{Sequence(Sequence::Kind::Tuple, std::move(views))}};
}

/// One result for one argument, else a tuple.
template <Tensor (*Raise)(const Tensor&)>
Made<"Any"> at_least(const Given<"_ArrayLike">& arrays) {
  std::vector<Value> views;
  for (const Value& item : arrays.value.get<Sequence>()->items()) {
    const Handle x = arrays.item(item).handle();
    const Handle raised = rearranged(x, Raise);
    views.push_back({raised.shape() == x.shape() ? x : raised});
  }
  return {views.size() == 1 ? views[0] : Value{Sequence(Sequence::Kind::Tuple, std::move(views))}};
}

Tensor python_rot90(const Tensor& x, std::int64_t k, const std::optional<Shape>& axes) {
  return rot90(x, {k, axes.value_or(Shape{0, 1})});
}

Handle python_sliding_window_view(const Handle& x, const Shape& window_shape, const WindowOptions& options) {
  return rearranged(x, [&](const Tensor& base) { return sliding_window_view(base, window_shape, options); })
      .read_only();
}

Handle python_as_strided(const Handle& x, const std::optional<Shape>& shape, const std::optional<Shape>& strides) {
  if (strides || !shape || *shape == x.shape())
    return x.strided(shape.value_or(x.shape()), strides.value_or(x.strides()));
  check_shape("as_strided", *shape);
  Shape packed = *shape;
  std::exclusive_scan(std::reverse_iterator(shape->end()), std::reverse_iterator(shape->begin()),
                      std::reverse_iterator(packed.end()), static_cast<std::int64_t>(itemsize(x.dtype())),
                      std::multiplies());
  return x.strided(*shape, packed);
}

}  // namespace

Entries manipulation_entries() {
  return {
      row("reshape", python_reshape, "x, /, shape..., *, copy=None",
          "The elements, in row-major order, in another shape. One extent may be -1. It is a view where strides "
          "allow."),
      view_row("ravel", ravel, "x, /", "The elements on one axis: a view if they are packed in that order."),
      view_row("permute_dims|transpose", python_permute_dims, "x, /, axes...=None",
               "A view with the axes in this order, by default reversed."),
      view_row("matrix_transpose", matrix_transpose, "x, /", "A view with the last two axes swapped."),
      view_row("moveaxis", moveaxis, "x, source, destination, /",
               "A view with these axes in new places. The others keep their order."),
      view_row("swapaxes", swapaxes, "x, /, axis1, axis2", "A view with two axes swapped."),
      view_row("expand_dims", python_expand_dims, "x, /, axis=0",
               "A view with new axes of extent 1, at these positions of the result."),
      view_row("squeeze", squeeze, "x, /, axis=None", "A view without these axes of extent 1; by default all such."),
      view_row("flip", flip, "x, /, *, axis=None;", "A view that runs backwards along the axes."),
      row("broadcast_to", python_broadcast_to, "x, /, shape", "A read-only view that repeats x to fill a shape."),
      row("broadcast_arrays", python_broadcast_arrays, "*arrays", "Views of the tensors, broadcast to one shape."),
      row("broadcast_shapes", python_broadcast_shapes, "*shapes", "The shape that these shapes broadcast to."),
      row("unstack", python_unstack, "x, /, *, axis=0", "A view of each slice along an axis."),
      view_row("fliplr", fliplr, "x|m", "flip along the second axis."),
      view_row("flipud", flipud, "x|m", "flip along the first axis."),
      view_row("rot90", python_rot90, "x|m, k=1, axes=None",
               "A view after k quarter turns from one axis towards another, by default from 0 to 1."),
      view_row("rollaxis", rollaxis, "x|a, axis, start=0",
               "A view with an axis moved to just before the one at start."),
      row("atleast_1d", at_least<atleast_1d>, "*arys", "Views with at least one axis."),
      row("atleast_2d", at_least<atleast_2d>, "*arys", "Views with at least two axes. A vector becomes a row."),
      row("atleast_3d", at_least<atleast_3d>, "*arys", "Views with at least three axes. A matrix gets a last one."),
      row("sliding_window_view", python_sliding_window_view, "x, window_shape, axis=None",
          "A read-only view of every window of a shape. The positions within a window are the last axes."),
      row("as_strided", python_as_strided, "x, shape=None, strides=None",
          "A view with any strides, in bytes. It must stay within the tensor that x is a view of, and is read-only if "
          "its elements may overlap."),
  };
}

}  // namespace tenure::functions
