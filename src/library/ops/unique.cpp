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

/// The NaNs come last, and NumPy keeps one of them.
std::int64_t count_to_first_nan(const Tensor& values) {
  if (!is_inexact(values.dtype())) return values.size();
  return std::min(sum(!isnan(values)).item<std::int64_t>() + 1, values.size());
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
  const Tensor inverse = ops::update(ops::uninitialised(x.shape(), int64, core::context_of(x)), {}, runs, order);
  const Tensor indices = ops::take_unchecked(order, starts, 0);
  return {ops::take_unchecked(elements, indices, 0), indices, inverse, diff(starts, {.append = x.size()})};
}

Tensor unique_values(const Tensor& x) {
  const Tensor sorted = sort(ops::flattened(x));
  return x.size() == 0 ? sorted : sorted[starts_run(sorted)];
}

UniqueCountsResult unique_counts(const Tensor& x) {
  const UniqueResult all = unique_all(x);
  return {all.values, all.counts};
}

UniqueInverseResult unique_inverse(const Tensor& x) {
  const UniqueResult all = unique_all(x);
  return {all.values, all.inverse_indices};
}

Tensor unique(const Tensor& x) {
  const Tensor values = unique_values(x);
  return values[slice(0, count_to_first_nan(values))];
}

std::vector<Tensor> unique(const Tensor& x, const UniqueOptions& options) {
  if (!options.return_index && !options.return_inverse && !options.return_counts) return {unique(x)};
  UniqueResult all = unique_all(x);
  const std::int64_t count = count_to_first_nan(all.values);
  if (count < all.values.size()) all.counts.set(count - 1, all.values.size() - count + 1);
  std::vector<Tensor> results = {all.values[slice(0, count)]};
  if (options.return_index) results.push_back(all.indices[slice(0, count)]);
  if (options.return_inverse) results.push_back(minimum(all.inverse_indices, count - 1));
  if (options.return_counts) results.push_back(all.counts[slice(0, count)]);
  return results;
}

}  // namespace tenure
