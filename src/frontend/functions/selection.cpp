// Functions that order, find and pick elements.

#include "frontend/functions/records.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/indexing.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/sets.hpp"

namespace tenure::functions {
namespace {

/// With axis=None, NumPy flattens the tensor.
Tensor along(const Tensor& x, std::optional<std::int64_t> axis) { return axis ? x : reshape(x, {x.size()}); }

/// Every sort is stable.
template <Tensor (*Sort)(const Tensor&, const SortOptions&)>
Tensor sorting(const Tensor& x, std::optional<std::int64_t> axis, bool descending, bool /*stable*/) {
  return Sort(along(x, axis), {axis.value_or(0), descending});
}

template <Tensor (*Partition)(const Tensor&, const Shape&, const PartitionOptions&)>
Tensor partitioning(const Tensor& x, const Given<"_Axes | Tensor">& kth, std::optional<std::int64_t> axis) {
  return Partition(along(x, axis), to_positions(kth.value, kth.name), {axis.value_or(0)});
}

Tensor python_take_along_axis(const Tensor& x, const Tensor& indices, std::optional<std::int64_t> axis) {
  return take_along_axis(along(x, axis), indices, {axis.value_or(0)});
}

/// Of two numbers, the first becomes a tensor.
Tensor python_isin(const Given<"_ArrayLike">& elements, const Operand& candidates, const IsinOptions& options) {
  const bool needs_tensor = candidates.scalar() != nullptr;
  return isin(needs_tensor ? Operand(elements.tensor()) : elements.operand(), candidates, options);
}

std::vector<Tensor> parts_asked_for(const UniqueResult& all, const UniqueOptions& options) {
  std::vector<Tensor> parts = {all.values};
  if (options.return_index) parts.push_back(all.indices);
  if (options.return_inverse) parts.push_back(all.inverse_indices);
  if (options.return_counts) parts.push_back(all.counts);
  return parts;
}

Tensor python_lexsort(const std::vector<Tensor>& keys, std::int64_t axis) { return lexsort(keys, {.axis = axis}); }

Made<"Any"> python_unique(const Tensor& x, const UniqueOptions& options, std::optional<std::int64_t> axis) {
  const bool has_slices = axis && (x.ndim() != 1 || (*axis != 0 && *axis != -1));
  const std::vector<Tensor> results =
      has_slices ? parts_asked_for(unique_slices(x, *axis), options) : unique(x, options);
  return {results.size() == 1 ? tensor_to_value(results[0]) : tensors_to_value(results)};
}

constexpr const char* sort_parameters = "x, /, *, axis=-1; descending=False, stable=True";

}  // namespace

Entries selection_entries() {
  return {
      keeping_order(row("sort", sorting<sort>, sort_parameters,
                        "The elements in order along an axis. It is stable, and NaN goes last.")),
      row("argsort", sorting<argsort>, sort_parameters, "The positions that sort x along an axis."),
      row("topk", topk, "x, k, axis=-1, *, largest=True",
          "The values and indices of the k largest or smallest elements along an axis, sorted. Ties go to the lowest "
          "index, and NaN comes last."),
      row("partition", partitioning<partition>, "x|a, /, kth, axis=-1",
          "The elements rearranged along an axis, so that each position in kth holds what a sort would put there, with "
          "no greater element before it and no smaller one after it."),
      row("argpartition", partitioning<argpartition>, "x|a, /, kth, axis=-1",
          "The positions that partition x along an axis."),
      row("take", take, "x, indices, /, *, axis=None;",
          "The slices at these positions of an axis. By default x is flattened."),
      row("take_along_axis", python_take_along_axis, "x, indices, /, *, axis=-1;",
          "For each element of indices, the element of x at that position of the axis and the same place on the "
          "others."),
      row("scatter_add", scatter_add, "x, indices, updates, *, axis=0",
          "A new tensor: x with the updates added at these positions of an axis. Floating updates to one element are "
          "added in no fixed order, so the last bits can differ from run to run."),
      row("bincount", bincount, "x, /, weights=None, minlength=0",
          "How often each integer from 0 up occurs, or the sum of its weights. Weights are added in no fixed order, so "
          "the last bits can differ from run to run."),
      row("nonzero", nonzero, "x, /", "For each axis, the indices of the elements that are not zero."),
      row("searchsorted", searchsorted, "x1, x2|v, /, *, side='left', sorter=None;",
          "Where each element of x2 would go in the sorted vector x1: before its equals, or with side='right' after "
          "them."),
      row("isin", python_isin, "x1, x2|test_elements, /, *, invert=False", "Whether each element of x1 occurs in x2."),
      row("unique_all", unique_all, "x, /",
          "The sorted distinct values, the first position of each, each element's place among them, and their counts."),
      row("unique_counts", unique_counts, "x, /", "The sorted distinct values, and how often each occurs."),
      row("unique_inverse", unique_inverse, "x, /", "The sorted distinct values, and each element's place among them."),
      row("unique_values", unique_values, "x, /", "The distinct values, sorted. Each NaN is a value of its own."),
      row("unique", python_unique, "x, /, return_index=False, return_inverse=False, return_counts=False, axis=None",
          "The distinct values, sorted, with at most one NaN. With a return_ flag it is a tuple that goes on with the "
          "first position of each, each element's place among them, or their counts. With an axis, the values are its "
          "slices."),
      row("union1d", union1d, "ar1, ar2", "The distinct values that are in either tensor, sorted."),
      row("intersect1d", intersect1d, "ar1, ar2", "The distinct values that are in both tensors, sorted."),
      row("setdiff1d", setdiff1d, "ar1, ar2", "The distinct values of ar1 that are not in ar2, sorted."),
      row("setxor1d", setxor1d, "ar1, ar2", "The distinct values that are in just one of the tensors, sorted."),
      row("lexsort", python_lexsort, "keys, axis=-1",
          "The positions that sort by the last key, then by the one before it, and so on."),
      row("sort_complex", sort_complex, "x|a", "sort, with a complex result."),
  };
}

}  // namespace tenure::functions
