// Functions that give a tensor with more or fewer slices.

#include <algorithm>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/selection.hpp"
#include "library/ops/support.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/indexing.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sorting.hpp"

namespace tenure {
namespace {

template <class Function>
std::vector<Tensor> each_of(std::vector<Tensor> tensors, const Function& change) {
  for (Tensor& x : tensors) x = change(x);
  return tensors;
}

Tensor with_leading_axes(Tensor x, int rank) {
  while (x.ndim() < rank) x = expand_dims(x, 0);
  return x;
}

/// The places that `insert` is given, as a vector or as one number. They go from 0 to `length`.
Tensor insertion_places(const Index& positions, std::int64_t length, const Tensor& beside) {
  if (std::holds_alternative<Slice>(positions.value())) return ops::count_up(length, beside)[positions];
  const auto* own = std::get_if<std::shared_ptr<const Tensor>>(&positions.value());
  const auto* listed = std::get_if<Positions>(&positions.value());
  if (own == nullptr && listed == nullptr) fail<TypeError>("insert: the positions must be integers, a slice or a mask");
  const Tensor given = own != nullptr
                           ? **own
                           : asarray(listed->values, listed->shape.value_or(Shape{std::ssize(listed->values)}),
                                     {.device = beside.device()});
  if (given.ndim() > 1)
    fail<ValueError>("insert: the positions must be a vector, but their shape is {}", to_string(given.shape()));
  if (given.dtype() == bool_) return flatnonzero(given);
  // A negative position counts from the last slice, and not from the place after it.
  return ops::checked_positions("insert", is_signed(given.dtype()) ? astype(given, int64) - (given < 0) : given,
                                length + 1, 0);
}

/// `values` has the rank of `x`. All of its slices go before one position.
Tensor inserted_at(const Tensor& x, std::size_t axis, std::int64_t position, const Tensor& values) {
  if (position < -x.shape()[axis] || position > x.shape()[axis])
    fail<IndexError>("insert: {} is out of range for axis {} of shape {}", position, axis, to_string(x.shape()));
  return concat({ops::along(x, axis, slice(0, position)),
                 broadcast_to(values, ops::with_extent(x.shape(), axis, values.shape()[axis])),
                 ops::along(x, axis, slice(position, std::nullopt))},
                {.axis = static_cast<std::int64_t>(axis)});
}

}  // namespace

Tensor dstack(const std::vector<Tensor>& arrays) { return concat(each_of(arrays, atleast_3d), {.axis = 2}); }

Tensor column_stack(const std::vector<Tensor>& arrays) {
  return concat(each_of(arrays,
                        [](const Tensor& x) {
                          return x.ndim() < 2 ? reshape(x, {x.size(), 1}) : x;
                        }),
                {.axis = 1});
}

Tensor block(const std::vector<std::vector<Tensor>>& rows) {
  int rank = 2;
  for (const std::vector<Tensor>& row : rows) {
    for (const Tensor& x : row) rank = std::max(rank, x.ndim());
  }
  std::vector<Tensor> joined;
  joined.reserve(rows.size());
  for (const std::vector<Tensor>& row : rows)
    joined.push_back(concat(each_of(row, [&](const Tensor& x) { return with_leading_axes(x, rank); }), {.axis = -1}));
  return concat(joined, {.axis = -2});
}

Tensor append(const Tensor& x, const Tensor& values, const EditOptions& options) {
  return concat({x, values}, {options.axis});
}

Tensor insert(const Tensor& x, const Index& positions, const Tensor& values, const EditOptions& options) {
  const Tensor source = options.axis ? x : ops::flattened(x);
  const std::size_t axis = resolve_axis("insert", options.axis.value_or(0), source.shape().size());
  const std::int64_t length = source.shape()[axis];
  const Tensor added = with_leading_axes(ops::as_tensor("insert", values, x.dtype(), x), source.ndim());
  // With one number as the position, the first axis of the values counts the new slices.
  const auto slices_first = [&] { return moveaxis(added, {0}, {static_cast<std::int64_t>(axis)}); };
  if (const auto* position = std::get_if<std::int64_t>(&positions.value()))
    return inserted_at(source, axis, *position, slices_first());
  const Tensor places = insertion_places(positions, length, x);
  if (places.size() == 1)
    return inserted_at(source, axis, places.item<std::int64_t>(), places.ndim() == 0 ? slices_first() : added);

  // Each new slice goes after those that are inserted before it, and before the old slice at its place.
  const Tensor both = concat({broadcast_to(added, ops::with_extent(source.shape(), axis, places.size())), source},
                             {.axis = static_cast<std::int64_t>(axis)});
  return ops::take_unchecked(both, argsort(concat({places, ops::count_up(length, x)})), axis);
}

Tensor delete_(const Tensor& x, const Index& positions, const EditOptions& options) {
  const Tensor source = options.axis ? x : ops::flattened(x);
  const std::size_t axis = resolve_axis("delete", options.axis.value_or(0), source.shape().size());
  const std::int64_t length = source.shape()[axis];
  if (const auto* given = std::get_if<std::int64_t>(&positions.value())) {
    if (*given < -length || *given >= length)
      fail<IndexError>("delete: {} is out of range for axis {} of shape {}", *given, axis, to_string(source.shape()));
    const std::int64_t position = *given < 0 ? *given + length : *given;
    return contiguous(concat(
        {ops::along(source, axis, slice(0, position)), ops::along(source, axis, slice(position + 1, std::nullopt))},
        {.axis = static_cast<std::int64_t>(axis)}));
  }
  const auto* mask = std::get_if<std::shared_ptr<const Tensor>>(&positions.value());
  if (mask != nullptr && (*mask)->dtype() == bool_ && (*mask)->shape() != Shape{length})
    fail<ValueError>("delete: a mask needs the shape ({},), not {}", length, to_string((*mask)->shape()));
  Tensor is_kept = ones({length}, {bool_, x.device()});
  is_kept.set(positions, false);
  return ops::along(source, axis, is_kept);
}

Tensor resize(const Tensor& x, const Shape& shape) {
  check_shape("resize", shape);
  const std::int64_t size = element_count(shape);
  if (x.size() == 0) return zeros(shape, {x.dtype(), x.device()});
  return reshape(tile(ops::flattened(x), {ceil_div(size, x.size())})[slice(0, size)], shape);
}

Tensor trim_zeros(const Tensor& x, const TrimOptions& options) {
  if (options.trim.empty() || options.trim.find_first_not_of("fbFB") != std::string::npos)
    fail<ValueError>("trim_zeros: trim must be 'f', 'b' or 'fb', not {}", in_quotes(options.trim));
  const AxisMask trimmed = resolve_axes("trim_zeros", options.axis, x.shape().size());
  std::vector<Index> entries(x.shape().size(), slice());
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
    if (!has_axis(trimmed, axis) || x.shape()[axis] == 0) continue;
    const Tensor is_used =
        any(reshape(moveaxis(x, {static_cast<std::int64_t>(axis)}, {0}), {x.shape()[axis], x.size() / x.shape()[axis]}),
            {.axis = 1});
    const std::vector<std::int64_t> found =
        stack({any(is_used), argmax(is_used), argmax(flip(is_used))}).to_vector<std::int64_t>();
    const auto trims = [&](const char* side) { return options.trim.find_first_of(side) != std::string::npos; };
    entries[axis] =
        found[0] == 0 ? slice(0, 0) : slice(trims("fF") ? found[1] : 0, x.shape()[axis] - (trims("bB") ? found[2] : 0));
  }
  return x.index(entries);
}

}  // namespace tenure
