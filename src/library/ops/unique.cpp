#include "library/ops/axis.hpp"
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
namespace {

/// Whether each element differs from the one before it.
Tensor starts_run(const Tensor& sorted) {
  const Tensor first = ones_like(sorted[slice(0, 1)], {.dtype = bool_});
  return concat({first, sorted[slice(1, std::nullopt)] != sorted[slice(0, -1)]});
}

}  // namespace

UniqueResult unique_all(const Tensor& x) {
  const Tensor elements = ops::flattened(x);
  if (x.size() == 0) {
    const Tensor none = zeros_like(elements, {.dtype = int64});
    return {elements, none, reshape(none, x.shape()), none};
  }
  // The sort is stable, so a run starts with the value's first occurrence.
  const Tensor order = argsort(elements);
  const Tensor sorted = ops::take_unchecked(elements, order, 0);
  const Tensor is_start = starts_run(sorted);
  const Tensor starts = nonzero(is_start)[0];
  const Tensor runs = cumulative_sum(is_start) - 1;
  const Tensor inverse = ops::update(ops::uninitialised(x.shape(), int64, ops::context_of(x)), {}, runs, order);
  const Tensor indices = ops::take_unchecked(order, starts, 0);
  return {ops::take_unchecked(elements, indices, 0), indices, inverse, diff(starts, {.append = x.size()})};
}

Tensor unique_values(const Tensor& x) {
  const Tensor sorted = sort(ops::flattened(x));
  return x.size() == 0 ? sorted : sorted[starts_run(sorted)];
}

}  // namespace tenure
