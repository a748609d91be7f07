// Set operations, and sorting by several keys.

#include "tenure/sets.hpp"
#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/support.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/indexing.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"
#include "tenure/searching.hpp"
#include "tenure/sorting.hpp"
#include "tenure/statistics.hpp"

namespace tenure {

Tensor lexsort(const std::vector<Tensor>& keys, const SortOptions& options) {
  if (keys.empty()) fail<TypeError>("lexsort: needs at least one key");
  const std::size_t axis = resolve_axis("lexsort", options.axis, keys[0].shape().size());
  // Each sort is stable, so it keeps the order of the keys before it among its ties.
  Tensor order = argsort(keys[0], options);
  for (const Tensor& key : std::span(keys).subspan(1)) {
    core::check_same_device("lexsort", keys[0], key);
    if (key.shape() != keys[0].shape())
      fail<ValueError>("lexsort: the keys need one shape, not {} and {}", to_string(keys[0].shape()),
                       to_string(key.shape()));
    order = ops::take_along_unchecked(order, argsort(ops::take_along_unchecked(key, order, axis), options), axis);
  }
  return order;
}

Tensor sort_complex(const Tensor& x) {
  const bool is_short_integer = is_integer(x.dtype()) && itemsize(x.dtype()) <= 2;
  return astype(sort(x), is_complex(x.dtype()) ? x.dtype() : is_short_integer ? complex64 : complex128);
}

Tensor union1d(const Tensor& a, const Tensor& b) { return unique(concat({a, b}, {.axis = std::nullopt})); }

Tensor intersect1d(const Tensor& a, const Tensor& b) {
  const Tensor values = unique(astype(a, result_type(a.dtype(), b.dtype())));
  return values[isin(values, b)];
}

Tensor setdiff1d(const Tensor& a, const Tensor& b) {
  const Tensor values = unique(a);
  return values[isin(values, b, {.invert = true})];
}

Tensor setxor1d(const Tensor& a, const Tensor& b) { return sort(concat({setdiff1d(a, b), setdiff1d(b, a)})); }

UniqueResult unique_slices(const Tensor& x, std::int64_t axis) {
  const std::size_t along = resolve_axis("unique", axis, x.shape().size());
  const std::int64_t count = x.shape()[along];
  const Tensor rows = reshape(moveaxis(x, {axis}, {0}), {count, element_count(ops::with_extent(x.shape(), along, 1))});
  const Tensor order = rows.size() == 0 ? ops::count_up(count, x) : lexsort(unstack(fliplr(rows), {.axis = 1}));
  const Tensor sorted = ops::take_unchecked(rows, order, 0);
  const Tensor differs = any(sorted[slice(1, std::nullopt)] != sorted[slice(0, -1)], {.axis = 1});
  const Tensor is_start = concat({ones_like(order[slice(0, 1)], {.dtype = bool_}), differs});
  const Tensor starts = flatnonzero(is_start);
  const Tensor firsts = ops::take_unchecked(order, starts, 0);
  const Tensor inverse = ops::update(zeros_like(order), {}, cumsum(is_start) - 1, order);
  return {ops::take_unchecked(x, firsts, along), firsts, inverse, diff(starts, {.append = count})};
}

}  // namespace tenure
