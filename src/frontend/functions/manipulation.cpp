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

using Arrays = Given<"Tensor | Sequence[_ArrayLike]">;

/// As in NumPy, one tensor stands for the list of its rows.
std::vector<Tensor> pieces_of(const Arrays& arrays) {
  return arrays.value.is<Handle>() ? unstack(arrays.tensor()) : arrays.tensors();
}

Tensor python_concat(const Arrays& arrays, const ConcatOptions& options) { return concat(pieces_of(arrays), options); }
Tensor python_stack(const Arrays& arrays, const StackOptions& options) { return stack(pieces_of(arrays), options); }
Tensor python_vstack(const Arrays& arrays) { return vstack(pieces_of(arrays)); }
Tensor python_hstack(const Arrays& arrays) { return hstack(pieces_of(arrays)); }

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

      row("contiguous|ascontiguousarray", contiguous, "x, /",
          "A new tensor with the same values, packed in row-major order."),
      row("concat|concatenate", python_concat, "arrays, /, *, axis=0;",
          "The tensors joined along an axis. With axis=None they are flattened first."),
      row("stack", python_stack, "arrays, /, *, axis=0;", "Tensors of one shape, joined along a new axis."),
      row("vstack", python_vstack, "tup", "concat along the first axis, with vectors as rows."),
      row("hstack", python_hstack, "tup", "concat along the second axis, or along that of vectors."),
      row("roll", roll, "x, /, shift, *, axis=None;",
          "The elements moved along the axes, with those that fall off coming back at the other end."),
      row("tile", tile, "x, repetitions|reps, /", "The whole of x, repeated so many times along each axis."),
      row("repeat", repeat, "x, repeats, /, *, axis=None;",
          "Each slice along an axis repeated, by one count or by a count of its own. By default x is flattened."),
      row("pad", pad, "x|array, pad_width, mode='constant', *, constant_values=None",
          "x with elements added at its edges. pad_width is a count, a pair (before, after), or a pair for each axis. "
          "mode is 'constant', 'edge', 'reflect', 'symmetric' or 'wrap'."),
  };
}

}  // namespace tenure::functions
