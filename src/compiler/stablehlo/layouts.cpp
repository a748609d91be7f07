#include "compiler/stablehlo/layouts.hpp"

#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "compiler/stablehlo/scatter.hpp"

namespace tenure::stablehlo {
namespace {

Shape all_axes(std::size_t rank) {
  Shape axes = Shape::filled(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// A layout in canonical form: only the axes with a nonzero stride, with the strides made positive and sorted largest
/// first.
class Walk {
 public:
  Walk(const Shape& shape, const ir::Layout& layout)
      : first(layout.offset), shape_(shape), order_(all_axes(shape.size())) {
    const auto length = [&](std::int64_t axis) { return shape[axis] == 1 ? 0 : std::abs(layout.stride(axis)); };
    std::ranges::stable_sort(order_, std::greater(), length);
    for (const std::int64_t axis : order_) {
      if (length(axis) == 0) break;
      extents.push_back(shape[axis]);
      strides.push_back(length(axis));
      if (layout.stride(axis) > 0) continue;
      first -= length(axis) * (shape[axis] - 1);
      reversed_.push_back(axis);
    }
  }

  bool is_dense() const { return ir::is_packed(extents, {strides}); }

  /// Rearranges elements that are in the walk's order into the layout's own shape.
  Value arrange(Builder& builder, const Value& walked) const {
    Shape sorted = extents;
    while (sorted.size() < shape_.size()) sorted.push_back(1);
    Shape back = order_;
    for (std::size_t place = 0; place < order_.size(); ++place) back[order_[place]] = static_cast<std::int64_t>(place);
    return builder.broadcast(reverse(builder, transpose(builder, builder.reshape(walked, sorted), back)), shape_);
  }

  /// The other way, for a layout that broadcasts nothing.
  Value follow(Builder& builder, const Value& arranged) const {
    return transpose(builder, reverse(builder, arranged), order_);
  }

  std::int64_t first;
  Shape extents;
  Shape strides;

 private:
  Value reverse(Builder& builder, const Value& x) const {
    return reversed_.empty() ? x : builder.add("reverse", {x}, x.dtype, x.shape, list("dimensions", reversed_));
  }

  static Value transpose(Builder& builder, const Value& x, const Shape& axes) {
    Shape shape;
    Shape long_axes;
    for (const std::int64_t axis : axes) {
      shape.push_back(x.shape[axis]);
      if (x.shape[axis] > 1) long_axes.push_back(axis);
    }
    if (std::ranges::is_sorted(long_axes)) return builder.reshape(x, shape);
    return builder.add("transpose", {x}, x.dtype, shape, list("permutation", axes));
  }

  const Shape& shape_;
  Shape order_;
  Shape reversed_;
};

/// A slice of an array of the shape `whole`.
struct Box {
  Shape whole;
  Shape starts;
  Shape counts;
  Shape steps;

  std::int64_t span(std::size_t axis) const { return (counts[axis] - 1) * steps[axis] + 1; }

  void add_axis(std::int64_t extent, std::int64_t start, std::int64_t count, std::int64_t step) {
    whole.push_back(extent);
    starts.push_back(start);
    counts.push_back(count);
    steps.push_back(step);
  }
};

/// Expresses the walk as a strided slice of the `size` elements, suitably reshaped, if that is possible. Each axis of
/// the walk gets one axis of that shape, with the largest stride that divides its own and all larger strides.
std::optional<Box> find_box(const Walk& walk, std::int64_t first, std::int64_t size) {
  Box box;
  for (std::size_t axis = 0; axis < walk.extents.size(); ++axis) {
    const std::int64_t unit = std::gcd(size, walk.strides[axis]);
    box.add_axis(size / unit, first / unit, walk.extents[axis], walk.strides[axis] / unit);
    if (box.starts[axis] + box.span(axis) > box.whole[axis]) return std::nullopt;
    first %= unit;
    size = unit;
  }
  if (size > 1) box.add_axis(size, first, 1, 1);
  return box;
}

/// If a slice takes at most half of its axis, its start is a run-time argument, since it is likely to change between
/// calls. The start of a larger slice, as in a stencil, is a constant, for which XLA generates better code.
bool is_start_passed(const Box& box, std::size_t axis) { return 2 * box.span(axis) <= box.whole[axis]; }

void add_starts(Builder& builder, const Box& box, const PassNumber& pass, Values& operands) {
  for (std::size_t axis = 0; axis < box.whole.size(); ++axis)
    operands.push_back(is_start_passed(box, axis) ? pass(box.starts[axis]) : builder.integer(int64, box.starts[axis]));
}

Value read_box(Builder& builder, const Value& base, const Box& box, const PassNumber& pass) {
  Value x = builder.reshape(base, box.whole);
  Shape starts = box.starts;
  Shape spans;
  bool is_passed = false;
  for (std::size_t axis = 0; axis < box.whole.size(); ++axis) {
    spans.push_back(box.span(axis));
    is_passed = is_passed || is_start_passed(box, axis);
  }
  if (is_passed) {
    Values operands = {x};
    add_starts(builder, box, pass, operands);
    x = builder.add("dynamic_slice", operands, x.dtype, spans, list("slice_sizes", spans));
    starts = Shape::filled(starts.size(), 0);
  }
  if (x.shape == box.counts) return x;
  Shape limits = starts;
  for (std::size_t axis = 0; axis < limits.size(); ++axis) limits[axis] += spans[axis];
  return builder.add("slice", {x}, x.dtype, box.counts,
                     formatted("{}, {}, {}", list("start_indices", starts), list("limit_indices", limits),
                               list("strides", box.steps)));
}

/// `size` elements from `first` on. Those past the end are zeros.
Value read_run(Builder& builder, const Value& base, std::int64_t first, std::int64_t size, const PassNumber& pass) {
  const std::int64_t total = element_count(base.shape);
  const std::int64_t there = std::min(size, total - first);
  Value run = read_box(builder, base, {{total}, {first}, {there}, {1}}, pass);
  if (there == size) return run;
  return builder.add("pad", {run, builder.constant(base.dtype, 0)}, base.dtype, {size},
                     formatted("{}, {}, {}", list("edge_padding_low", {0}), list("edge_padding_high", {size - there}),
                               list("interior_padding", {0})));
}

Value moved_positions(Builder& builder, const Value& base, const Shape& shape, const ir::Layout& layout,
                      const std::optional<Value>& offsets) {
  const DType dtype = ir::position_dtype(element_count(base.shape));
  Value positions = emit_positions(builder, shape, layout, dtype);
  if (!offsets) return positions;
  return builder.apply("add", {positions, builder.broadcast(builder.convert(*offsets, dtype), shape)});
}

}  // namespace

Value emit_positions(Builder& builder, const Shape& shape, const ir::Layout& layout, DType dtype) {
  Value positions = builder.broadcast(builder.integer(dtype, layout.offset), shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1 || layout.stride(axis) == 0) continue;
    const Value index = builder.add("iota", {}, dtype, shape, formatted("iota_dimension = {} : i64", axis));
    positions = builder.apply(
        "add", {positions, builder.apply("multiply", {index, builder.integer(dtype, layout.stride(axis))})});
  }
  return positions;
}

Value emit_view(Builder& builder, const Value& base, const Shape& shape, const ir::Layout& layout,
                const PassNumber& pass) {
  const Walk walk(shape, layout);
  Value view;
  if (const std::optional<Box> box = find_box(walk, walk.first, element_count(base.shape))) {
    view = walk.arrange(builder, read_box(builder, base, *box, pass));
  } else if (const std::int64_t size = walk.extents[0] * walk.strides[0]; const auto inner = find_box(walk, 0, size)) {
    view = walk.arrange(builder, read_box(builder, read_run(builder, base, walk.first, size, pass), *inner, pass));
  } else {
    view = emit_gather(builder, base, shape, layout, std::nullopt);
  }
  view.is_rounded = base.is_rounded;
  return view;
}

Value emit_gather(Builder& builder, const Value& base, const Shape& shape, const ir::Layout& layout,
                  const std::optional<Value>& offsets) {
  return gather_at(builder, base, moved_positions(builder, base, shape, layout, offsets));
}

Value gather_at(Builder& builder, const Value& base, const Value& positions) {
  const Value flat = builder.reshape(base, {element_count(base.shape)});
  const std::int64_t count = element_count(positions.shape);
  const Value gathered = builder.add("gather", {flat, builder.reshape(positions, {count, 1})}, base.dtype, {count},
                                     "dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], "
                                     "start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>");
  Value result = builder.reshape(gathered, positions.shape);
  result.is_rounded = base.is_rounded;
  return result;
}

Value emit_update(Builder& builder, const ir::Operation& operation, const Value& base, const Value& values,
                  const std::optional<Value>& offsets, bool may_skip, const PassNumber& pass, Platform platform) {
  const std::int64_t size = element_count(base.shape);
  const std::int64_t count = element_count(values.shape);
  const Walk walk(values.shape, operation.layout);
  const auto write = [&](const Shape& whole, const Shape& part, Values operands) {
    operands.insert(operands.begin(), builder.reshape(walk.follow(builder, values), part));
    operands.insert(operands.begin(), builder.reshape(base, whole));
    return builder.reshape(builder.add("dynamic_update_slice", operands, base.dtype, whole), operation.shape);
  };
  if (operation.op == ir::Op::Copy && !may_skip && element_count(walk.extents) == count) {
    const std::optional<Box> box = offsets ? std::nullopt : find_box(walk, walk.first, size);
    if (box && std::ranges::all_of(box->steps, [](std::int64_t step) { return step == 1; })) {
      Values starts;
      add_starts(builder, *box, pass, starts);
      return write(box->whole, box->counts, starts);
    }
    if (walk.is_dense())
      return write({size}, {count},
                   {offsets ? builder.apply("add", {builder.integer(int64, walk.first), *offsets}) : pass(walk.first)});
  }

  Value positions = moved_positions(builder, base, values.shape, operation.layout, offsets);
  if (may_skip) {
    // A scatter leaves out what is out of range.
    const Value is_skipped = builder.compare("EQ", *offsets, builder.integer(int64, ir::skipped_offset));
    positions =
        builder.select(builder.broadcast(is_skipped, values.shape), builder.integer(positions.dtype, size), positions);
  }
  const Value flat = builder.reshape(base, {size});
  const Value updates = builder.reshape(values, {count});
  positions = builder.reshape(positions, {count});
  return builder.reshape(emit_scatter(builder, operation.op, flat, positions, updates, platform), operation.shape);
}

}  // namespace tenure::stablehlo
