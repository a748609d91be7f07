#include <algorithm>

#include "base/error.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::functions {
namespace {

using Cuts = Given<"SupportsIndex | Sequence[SupportsIndex] | Tensor">;
using Parts = Made<"list[Tensor]">;

Sections to_sections(const Cuts& given) {
  const bool is_list = given.value.is<Sequence>() || (!is_weak(given.value) && given.tensor().ndim() > 0);
  return is_list ? Sections(to_positions(given.value, given.name)) : to_integer(given.value, given.name);
}

/// `cut` runs once, and each of its parts becomes an alias.
Parts aliased_parts(const Handle& x, const std::function<std::vector<Tensor>(const Tensor&)>& cut) {
  std::vector<Value> parts;
  for (const Handle& part : x.views(cut)) parts.push_back({part});
  return {Value{Sequence(Sequence::Kind::List, std::move(parts))}};
}

template <std::vector<Tensor> (*Split)(const Tensor&, const Sections&, const SplitOptions&)>
Parts split_along(const Handle& x, const Cuts& cuts, const SplitOptions& options) {
  return aliased_parts(x, [&](const Tensor& base) { return Split(base, to_sections(cuts), options); });
}

template <std::vector<Tensor> (*Split)(const Tensor&, const Sections&)>
Parts split_by(const Handle& x, const Cuts& cuts) {
  return aliased_parts(x, [&](const Tensor& base) { return Split(base, to_sections(cuts)); });
}

/// How deep the lists are nested.
int list_depth(const Argument& arrays) {
  const auto* list = arrays.value.get<Sequence>();
  if (list == nullptr) return 0;
  if (list->kind() != Sequence::Kind::List) reject(arrays.value, arrays.name, "nested lists");
  if (list->items().empty()) fail<ValueError>("block: a list cannot be empty");
  const int depth = list_depth(arrays.item(list->items()[0]));
  for (const Value& item : std::span(list->items()).subspan(1)) {
    if (list_depth(arrays.item(item)) != depth) fail<ValueError>("block: the depths of the lists are mismatched");
  }
  return depth + 1;
}

Tensor joined_blocks(const Argument& arrays, int depth) {
  if (depth == 0) return arrays.tensor();
  std::vector<Tensor> blocks;
  int rank = depth;
  for (const Value& item : arrays.value.get<Sequence>()->items())
    rank = std::max(rank, blocks.emplace_back(joined_blocks(arrays.item(item), depth - 1)).ndim());
  for (Tensor& x : blocks) {
    while (x.ndim() < rank) x = expand_dims(x, 0);
  }
  return concat(blocks, {.axis = -depth});
}

Tensor python_block(const Given<"_ArrayLike">& arrays) { return joined_blocks(arrays, list_depth(arrays)); }

Tensor python_insert(const Tensor& x, const Index& positions, const Given<"_ArrayLike">& values,
                     const EditOptions& options) {
  return insert(x, positions,
                to_tensor(values.value, values.name, {x.dtype(), device_of(values.value).value_or(x.device())}),
                options);
}

constexpr const char* split_parameters = "x|ary, indices_or_sections, axis=0";

}  // namespace

Entries joining_entries() {
  return {
      row("concat|concatenate", concat, "arrays, /, *, axis=0;",
          "The tensors joined along an axis. With axis=None they are flattened first."),
      row("stack", stack, "arrays, /, *, axis=0;", "Tensors of one shape, joined along a new axis."),
      row("vstack|row_stack", vstack, "tup", "concat along the first axis, with vectors as rows."),
      row("hstack", hstack, "tup", "concat along the second axis, or along that of vectors."),
      row("dstack", dstack, "tup", "concat along the third axis, after atleast_3d."),
      row("column_stack", column_stack, "tup", "concat along the second axis, with vectors as columns."),
      row("block", python_block, "arrays",
          "Nested lists of tensors joined: the innermost along the last axis, the next along the one before it, and so "
          "on."),
      row("split", split_along<tenure::split>, split_parameters,
          "Views of so many equal parts along an axis, or of the parts between these positions."),
      row("array_split", split_along<array_split>, split_parameters,
          "split, but the first parts may be one longer than the rest."),
      row("vsplit", split_by<vsplit>, "x|ary, indices_or_sections", "split along the first axis."),
      row("hsplit", split_by<hsplit>, "x|ary, indices_or_sections",
          "split along the second axis, or along that of a vector."),
      row("dsplit", split_by<dsplit>, "x|ary, indices_or_sections", "split along the third axis."),
      row("append", append, "arr, values, axis=None", "concat of two tensors. By default they are flattened."),
      row("insert", python_insert, "arr, obj, values, axis=None",
          "A new tensor with values before these positions of an axis. By default arr is flattened."),
      row("delete", delete_, "arr, obj, axis=None",
          "A new tensor without these positions of an axis. By default arr is flattened."),
      array_row("resize", resize, "a, new_shape",
                "A new tensor of the elements in row-major order, cut short or repeated to fill a shape."),
      row("trim_zeros", trim_zeros, "filt, trim='fb', axis=None",
          "The tensor without the slices of only zeros at its front ('f') and back ('b')."),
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
