#include "tenure/manipulation.hpp"

#include <numeric>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"
#include "frontend/functions/entry.hpp"
#include "tenure/joining.hpp"

namespace tenure::table {
namespace {

// Views

Value call_reshape(Args args) {
  const Handle x = args.handle();
  const Shape shape = args.shape();
  const std::optional<bool> copy = args.optional_flag("copy");
  if (copy != true) {
    if (const auto view = x.view([&](const Tensor& base) { return reshape(base, shape); })) return {*view};
  }
  if (copy == false) fail<ValueError>("reshape: copy is False, but no view of x has the shape {}", to_string(shape));
  return tensor_to_value(reshape(x.value(), shape));
}

Value call_permute_dims(Args args) {
  const Handle x = args.handle();
  std::vector<std::int64_t> reversed(x.shape().size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Shape axes = args.has("axes") ? args.shape("axes") : Shape(reversed);
  return rearranged(x, [&](const Tensor& base) { return permute_dims(base, axes); });
}

Value call_matrix_transpose(Args args) { return rearranged(args.handle(), matrix_transpose); }

Value call_moveaxis(Args args) {
  const Shape source = args.shape("source");
  const Shape destination = args.shape("destination");
  return rearranged(args.handle(), [&](const Tensor& base) { return moveaxis(base, source, destination); });
}

template <Tensor (*Apply)(const Tensor&, const Axes&)>
Value along_axes(Args args) {
  const Axes axes = args.axis();
  return rearranged(args.handle(), [&](const Tensor& base) { return Apply(base, axes); });
}

Tensor flip_axes(const Tensor& x, const Axes& axes) { return flip(x, {.axis = axes}); }

/// The standard makes this one bad axis an IndexError.
Tensor insert_axes(const Tensor& x, const Axes& axes) {
  const std::int64_t rank = x.ndim() + std::ssize(axes.list());
  for (const std::int64_t axis : axes.list()) {
    if (axis < -rank || axis >= rank) fail<IndexError>("expand_dims: axis {} is out of range for rank {}", axis, rank);
  }
  return expand_dims(x, axes);
}

Value broadcast_view(const Handle& x, const Shape& shape) {
  return rearranged(x, [&](const Tensor& base) { return broadcast_to(base, shape); });
}

Value call_broadcast_to(Args args) { return {broadcast_view(args.handle(), args.shape()).get<Handle>()->read_only()}; }

Value call_broadcast_arrays(Args args) {
  const std::vector<Value>& given = args["arrays"].get<Sequence>()->items();
  const std::vector<Tensor> tensors = broadcast_arrays(args.tensors("arrays"));
  std::vector<Value> views;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto* handle = given[i].get<Handle>();
    views.push_back(handle != nullptr ? broadcast_view(*handle, tensors[i].shape()) : tensor_to_value(tensors[i]));
  }
  return {Sequence(Sequence::Kind::Tuple, std::move(views))};
}

Value call_broadcast_shapes(Args args) {
  std::vector<Shape> shapes;
  for (const Value& item : args["shapes"].get<Sequence>()->items()) {
    shapes.emplace_back(to_integers(item, args.role("each shape")));
  }
  return shape_to_value(broadcast_shapes(shapes));
}

Value call_unstack(Args args) {
  const Handle x = args.handle();
  const std::size_t axis = resolve_axis("unstack", args.integer("axis"), x.shape().size());
  std::vector<Index> entries(axis + 1, slice());
  std::vector<Value> views;
  views.reserve(static_cast<std::size_t>(x.shape()[axis]));
  for (std::int64_t position = 0; position < x.shape()[axis]; ++position) {
    entries[axis] = position;
    views.push_back({x.index(entries)});
  }
  return {Sequence(Sequence::Kind::Tuple, std::move(views))};
}

// New tensors

Value call_contiguous(Args args) { return tensor_to_value(contiguous(args.tensor())); }

/// As in NumPy, one tensor stands for the list of its rows.
std::vector<Tensor> pieces(Args args) {
  return args["arrays"].is<Handle>() ? unstack(args.tensor("arrays")) : args.tensors("arrays");
}

Value call_concat(Args args) { return tensor_to_value(concat(pieces(args), {.axis = args.optional_integer("axis")})); }
Value call_stack(Args args) { return tensor_to_value(stack(pieces(args), {.axis = args.integer("axis")})); }
Value call_roll(Args args) { return tensor_to_value(roll(args.tensor(), args.shape("shift"), {.axis = args.axis()})); }
Value call_tile(Args args) { return tensor_to_value(tile(args.tensor(), args.shape("repetitions"))); }

Value call_repeat(Args args) {
  return tensor_to_value(repeat(args.tensor(), args.operand("repeats"), {.axis = args.optional_integer("axis")}));
}

/// `n`, `(n,)` or `(before, after)`.
template <class Convert>
auto to_pair(const Value& value, const Role& role, Convert convert) {
  const auto* sequence = value.get<Sequence>();
  if (sequence == nullptr) return std::pair(convert(value), convert(value));
  const std::vector<Value>& items = sequence->items();
  if (items.empty() || items.size() > 2) {
    fail<ValueError>("{} lists {} numbers in the place of (before, after)", role.text(), items.size());
  }
  return std::pair(convert(items.front()), convert(items.back()));
}

/// One pair, or a list of them.
template <class Convert>
auto to_pairs(const Value& given, const Role& role, Convert convert) {
  const Value value = to_lists(given);
  const auto* sequence = value.get<Sequence>();
  std::vector<decltype(to_pair(value, role, convert))> pairs;
  if (sequence != nullptr && (sequence->items().empty() || sequence->items()[0].is<Sequence>())) {
    for (const Value& item : sequence->items()) pairs.push_back(to_pair(item, role, convert));
  } else {
    pairs.push_back(to_pair(value, role, convert));
  }
  return pairs;
}

Value call_pad(Args args) {
  const Tensor x = args.tensor();
  const Role width_role = args.role("pad_width");
  const Role fill_role = args.role("constant_values");
  const auto to_width = [&](const Value& value) { return to_integer(value, width_role); };
  const auto to_fill = [&](const Value& value) { return to_scalar(value, fill_role, is_inexact(x.dtype())); };
  PadOptions options{.mode = args.text("mode")};
  if (args.has("constant_values")) options.constant_values = to_pairs(args["constant_values"], fill_role, to_fill);
  return tensor_to_value(pad(x, to_pairs(args["pad_width"], width_role, to_width), options));
}

}  // namespace

Value rearranged(const Handle& x, const Handle::Function& rearrange) {
  const std::optional<Handle> view = x.view(rearrange);
  return view ? Value{*view} : tensor_to_value(rearrange(x.value()));
}

Tensor flattened(const Tensor& x) { return reshape(x, {x.size()}); }

Tensor along_one_axis(Args args) { return args.has("axis") ? args.tensor() : flattened(args.tensor()); }

Entries manipulation_entries() {
  return {
      {"reshape", "x, /, shape..., *, copy=None", call_reshape,
       "The elements, in row-major order, in another shape. One extent may be -1. It is a view where strides allow."},
      {"permute_dims|transpose", "x, /, axes...=None", call_permute_dims,
       "A view with the axes in this order, by default reversed."},
      {"matrix_transpose", "x, /", call_matrix_transpose, "A view with the last two axes swapped."},
      {"moveaxis", "x, source, destination, /", call_moveaxis,
       "A view with these axes in new places. The others keep their order."},
      {"expand_dims", "x, /, axis=0", along_axes<insert_axes>,
       "A view with new axes of extent 1, at these positions of the result."},
      {"squeeze", "x, /, axis=None", along_axes<squeeze>,
       "A view without these axes of extent 1; by default all such."},
      {"flip", "x, /, *, axis=None;", along_axes<flip_axes>, "A view that runs backwards along the axes."},
      {"broadcast_to", "x, /, shape", call_broadcast_to, "A read-only view that repeats x to fill a shape."},
      {"broadcast_arrays", "*arrays", call_broadcast_arrays, "Views of the tensors, broadcast to one shape."},
      {"broadcast_shapes", "*shapes", call_broadcast_shapes, "The shape that these shapes broadcast to."},
      {"unstack", "x, /, *, axis=0", call_unstack, "A view of each slice along an axis."},

      {"contiguous|ascontiguousarray", "x, /", call_contiguous,
       "A new tensor with the same values, packed in row-major order."},
      {"concat|concatenate", "arrays, /, *, axis=0;", call_concat,
       "The tensors joined along an axis. With axis=None they are flattened first."},
      {"stack", "arrays, /, *, axis=0;", call_stack, "Tensors of one shape, joined along a new axis."},
      {"roll", "x, /, shift, *, axis=None;", call_roll,
       "The elements moved along the axes, with those that fall off coming back at the other end."},
      {"tile", "x, repetitions|reps, /", call_tile, "The whole of x, repeated so many times along each axis."},
      {"repeat", "x, repeats, /, *, axis=None;", call_repeat,
       "Each slice along an axis repeated, by one count or by a count of its own. By default x is flattened."},
      {"pad", "x|array, pad_width, mode='constant', *, constant_values=None", call_pad,
       "x with elements added at its edges. pad_width is a count, a pair (before, after), or a pair for each axis. "
       "mode is 'constant', 'edge', 'reflect', 'symmetric' or 'wrap'."},
  };
}

}  // namespace tenure::table
