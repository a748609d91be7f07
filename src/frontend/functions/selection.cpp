// Functions that order, find and pick elements.

#include "frontend/functions/entry.hpp"
#include "tenure/indexing.hpp"
#include "tenure/searching.hpp"
#include "tenure/sorting.hpp"

namespace tenure::table {
namespace {

std::optional<Tensor> optional_tensor(Args args, std::string_view name) {
  return args.has(name) ? std::optional(args.tensor(name)) : std::nullopt;
}

/// The axis of `along_one_axis`.
std::int64_t one_axis(Args args) { return args.optional_integer("axis").value_or(0); }

template <Tensor (*Apply)(const Tensor&, const SortOptions&)>
Value sorting(Args args) {
  // Every sort is stable, so the flag only has to be one.
  args.flag("stable");
  return tensor_to_value(Apply(along_one_axis(args), {.axis = one_axis(args), .descending = args.flag("descending")}));
}

Value call_topk(Args args) {
  const TopkOptions options{.axis = args.integer("axis"), .largest = args.flag("largest")};
  const TopkResult result = topk(args.tensor(), args.integer("k"), options);
  return tensors_to_value({result.values, result.indices}, &records::topk);
}

Value call_take(Args args) {
  return tensor_to_value(take(args.tensor(), args.index("indices"), {.axis = args.optional_integer("axis")}));
}

Value call_take_along_axis(Args args) {
  return tensor_to_value(take_along_axis(along_one_axis(args), args.tensor("indices"), {.axis = one_axis(args)}));
}

Value call_scatter_add(Args args) {
  const ScatterOptions options{.axis = args.integer("axis")};
  return tensor_to_value(scatter_add(args.tensor(), args.index("indices"), args.operand("updates"), options));
}

Value call_bincount(Args args) {
  return tensor_to_value(bincount(args.tensor(), {optional_tensor(args, "weights"), args.integer("minlength")}));
}

Value call_nonzero(Args args) { return tensors_to_value(nonzero(args.tensor())); }

Value call_searchsorted(Args args) {
  const SearchOptions options{.side = args.text("side"), .sorter = optional_tensor(args, "sorter")};
  return tensor_to_value(searchsorted(args.tensor("x1"), args.operand("x2"), options));
}

Value call_isin(Args args) {
  const Operand elements = is_weak(args["x2"]) ? Operand(args.tensor("x1")) : args.operand("x1");
  return tensor_to_value(isin(elements, args.operand("x2"), {.invert = args.flag("invert")}));
}

Value call_unique_all(Args args) {
  const UniqueResult result = unique_all(args.tensor());
  return tensors_to_value({result.values, result.indices, result.inverse_indices, result.counts}, &records::unique_all);
}

Value call_unique_counts(Args args) {
  const UniqueResult result = unique_all(args.tensor());
  return tensors_to_value({result.values, result.counts}, &records::unique_counts);
}

Value call_unique_inverse(Args args) {
  const UniqueResult result = unique_all(args.tensor());
  return tensors_to_value({result.values, result.inverse_indices}, &records::unique_inverse);
}

Value call_unique_values(Args args) { return tensor_to_value(unique_values(args.tensor())); }

constexpr const char* sort_parameters = "x, /, *, axis=-1; descending=False, stable=True";

}  // namespace

Entries selection_entries() {
  return {
      {"sort", sort_parameters, sorting<sort>, "The elements in order along an axis. It is stable, and NaN goes last."},
      {"argsort", sort_parameters, sorting<argsort>, "The positions that sort x along an axis."},
      {"topk", "x, k, axis=-1, *, largest=True", call_topk,
       "The values and indices of the k largest or smallest elements along an axis, sorted. Ties go to the lowest "
       "index, and NaN comes last."},
      {"take", "x, indices, /, *, axis=None;", call_take,
       "The slices at these positions of an axis. By default x is flattened."},
      {"take_along_axis", "x, indices, /, *, axis=-1;", call_take_along_axis,
       "For each element of indices, the element of x at that position of the axis and the same place on the others."},
      {"scatter_add", "x, indices, updates, *, axis=0", call_scatter_add,
       "A new tensor: x with the updates added at these positions of an axis. Floating updates to one element are "
       "added in no fixed order, so the last bits can differ from run to run."},
      {"bincount", "x, /, weights=None, minlength=0", call_bincount,
       "How often each integer from 0 up occurs, or the sum of its weights. Weights are added in no fixed order, so "
       "the last bits can differ from run to run."},
      {"nonzero", "x, /", call_nonzero, "For each axis, the indices of the elements that are not zero."},
      {"searchsorted", "x1, x2|v, /, *, side='left', sorter=None;", call_searchsorted,
       "Where each element of x2 would go in the sorted vector x1: before its equals, or with side='right' after "
       "them."},
      {"isin", "x1, x2|test_elements, /, *, invert=False", call_isin, "Whether each element of x1 occurs in x2."},
      {"unique_all", "x, /", call_unique_all,
       "The sorted distinct values, the first position of each, each element's place among them, and their counts."},
      {"unique_counts", "x, /", call_unique_counts, "The sorted distinct values, and how often each occurs."},
      {"unique_inverse", "x, /", call_unique_inverse,
       "The sorted distinct values, and each element's place among them."},
      {"unique_values", "x, /", call_unique_values, "The distinct values, sorted. Each NaN is a value of its own."},
  };
}

}  // namespace tenure::table
