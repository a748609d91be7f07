// What NumPy's users write and the standard lacks: for PROGRAM, for methods, and for calls that NumPy dispatches.

#include <algorithm>
#include <numeric>

#include "base/device_name.hpp"
#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"
#include "frontend/functions/entry.hpp"
#include "library/core/support.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/matmul.hpp"
#include "tenure/reduction.hpp"
#include "tenure/searching.hpp"

namespace tenure::table {
namespace {

Value call_array(Args args) {
  return array_to_value(to_tensor(args["obj"], args.role("obj"), args.options_for(args["obj"])));
}

Value call_copy(Args args) {
  const Handle x = args.handle();
  return copy_to_value(x, x.value());
}

Value call_identity(Args args) {
  return tensor_to_value(eye(args.integer("n"), std::nullopt, {.dtype = args.dtype(), .device = args.device()}));
}

Value call_ravel(Args args) {
  return rearranged(args.handle(), [](const Tensor& x) {
    const bool is_in_order = ir::is_packed(x.shape(), graph::layout_of(*ops::node_of(x)));
    return flattened(is_in_order ? x : contiguous(x));
  });
}

/// Each with at least so many axes.
std::vector<Tensor> raised_to_rank(std::vector<Tensor> tensors, int rank) {
  for (Tensor& x : tensors) {
    while (x.ndim() < rank) x = expand_dims(x, 0);
  }
  return tensors;
}

Value call_vstack(Args args) { return tensor_to_value(concat(raised_to_rank(args.tensors("tup"), 2))); }

Value call_hstack(Args args) {
  const std::vector<Tensor> pieces = raised_to_rank(args.tensors("tup"), 1);
  return tensor_to_value(concat(pieces, {.axis = !pieces.empty() && pieces[0].ndim() > 1 ? 1 : 0}));
}

Value call_outer(Args args) {
  return tensor_to_value(expand_dims(flattened(args.tensor("a")), 1) * flattened(args.tensor("b")));
}

Value call_flatten(Args args) { return tensor_to_value(flattened(args.tensor())); }

Value call_swapaxes(Args args) {
  const Handle x = args.handle();
  std::vector<std::int64_t> axes(x.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[resolve_axis("swapaxes", args.integer("axis1"), axes.size())],
            axes[resolve_axis("swapaxes", args.integer("axis2"), axes.size())]);
  return rearranged(x, [&](const Tensor& base) { return permute_dims(base, axes); });
}

template <Tensor (*Apply)(const Tensor&, const CumulativeOptions&)>
Value numpy_scan(Args args) {
  return tensor_to_value(Apply(along_one_axis(args), {.axis = args.optional_integer("axis"), .dtype = args.dtype()}));
}

Value call_dot(Args args) {
  const Tensor a = args.tensor();
  const Tensor b = args.tensor("other");
  if (a.ndim() == 0 || b.ndim() == 0) return tensor_to_value(a * b);
  return tensor_to_value(b.ndim() <= 2 ? matmul(a, b) : tensordot(a, b, Shape{-1}, Shape{-2}));
}

/// The NaNs come last, and NumPy keeps one of them.
std::int64_t count_to_first_nan(const Tensor& values) {
  if (!is_inexact(values.dtype())) return values.size();
  return std::min(sum(!isnan(values)).item<std::int64_t>() + 1, values.size());
}

Value call_unique(Args args) {
  const Tensor x = args.tensor();
  const std::array wanted = {args.flag("return_index"), args.flag("return_inverse"), args.flag("return_counts")};
  if (std::ranges::count(wanted, true) == 0) {
    const Tensor values = unique_values(x);
    return tensor_to_value(values[slice(0, count_to_first_nan(values))]);
  }
  UniqueResult all = unique_all(x);
  const std::int64_t count = count_to_first_nan(all.values);
  if (count < all.values.size()) all.counts.set(count - 1, all.values.size() - count + 1);
  const std::array extras = {all.indices[slice(0, count)], minimum(all.inverse_indices, count - 1),
                             all.counts[slice(0, count)]};
  std::vector<Tensor> results = {all.values[slice(0, count)]};
  for (std::size_t i = 0; i < extras.size(); ++i) {
    if (wanted[i]) results.push_back(extras[i]);
  }
  return tensors_to_value(results);
}

Value call_rint(Args args) {
  const Tensor x = args.tensor();
  return tensor_to_value(round(is_inexact(x.dtype()) ? x : astype(x, result_type(x.dtype(), float16))));
}

Tensor are_close(Args args) {
  const Tensor a = args.tensor("a");
  // As a float: integers would wrap in the difference.
  const Tensor b =
      (is_weak(args["b"]) ? zeros({}, {a.dtype(), a.device()}) * 1.0 + args.scalar("b") : args.tensor("b") * 1.0);
  const Tensor close = ((abs(a - b) <= args.real("atol") + args.real("rtol") * abs(b)) & isfinite(b)) | (a == b);
  return args.flag("equal_nan") ? close | (isnan(a) & isnan(b)) : close;
}

Value call_isclose(Args args) { return tensor_to_value(are_close(args)); }
Value call_allclose(Args args) { return {Number(all(are_close(args)).item<bool>())}; }

Value call_array_equal(Args args) {
  const Tensor a = args.tensor("a1");
  const Tensor b = args.tensor("a2");
  if (a.shape() != b.shape()) return {Number(false)};
  return {Number(all(args.flag("equal_nan") ? (a == b) | (isnan(a) & isnan(b)) : a == b).item<bool>())};
}

Value call_to_device(Args args) {
  if (args.has("stream")) fail<ValueError>("to_device: stream must be None");
  const Handle x = args.handle();
  const Device device(args.text("device"));
  const CopyOptions options{memory_space_from_name(args.text("memory_space")), args.flag("blocking")};
  const Tensor moved = x.value().to_device(device, options);
  // A part that was there already must not become a pending copy, which would be in the device's own memory.
  return options.memory_space == MemorySpace::Device ? tensor_to_value(moved) : Value{Handle::following(moved)};
}

Value call_item(Args args) {
  const Tensor x = args.tensor();
  if (x.size() != 1) fail<ValueError>("item: x must have one element, but its shape is {}", to_string(x.shape()));
  return {read_numbers(x)[0]};
}

constexpr const char* close_parameters = "a, b, rtol=1e-05, atol=1e-08, equal_nan=False";
constexpr const char* numpy_scan_parameters = "x, /, axis=None, dtype=None";

}  // namespace

Entries numpy_entries() {
  return {
      {"array", "obj, dtype=None, *, device=None", call_array, "asarray, always with a copy."},
      {"copy", "x, /", call_copy,
       "A tensor with the same values that aliases nothing. No data is copied until a write."},
      {"identity", "n, dtype=None, *, device=None", call_identity, "The identity matrix."},
      {"ravel", "x, /", call_ravel, "The elements on one axis: a view if they are packed in that order."},
      {"vstack", "tup", call_vstack, "concat along the first axis, with vectors as rows."},
      {"hstack", "tup", call_hstack, "concat along the second axis, or along that of vectors."},
      {"outer", "a, b", call_outer, "The matrix of all products of an element of a and one of b."},
      {"flatten", "x, /", call_flatten, "A new tensor with the elements on one axis."},
      {"swapaxes", "x, /, axis1, axis2", call_swapaxes, "A view with two axes swapped."},
      {"cumsum", numpy_scan_parameters, numpy_scan<cumulative_sum>,
       "The running sums along an axis. By default x is flattened."},
      {"cumprod", numpy_scan_parameters, numpy_scan<cumulative_prod>,
       "The running products along an axis. By default x is flattened."},
      {"dot", "x, other, /", call_dot,
       "The sum of products over the last axis of x and the last but one of the other."},
      {"rint", "x, /", call_rint, "round, always with a floating result."},
      {"unique", "x, /, return_index=False, return_inverse=False, return_counts=False", call_unique,
       "The distinct values, sorted, with at most one NaN."},
      {"isclose", close_parameters, call_isclose, "Whether abs(a - b) <= atol + rtol * abs(b)."},
      {"allclose", close_parameters, call_allclose, "Whether isclose holds everywhere."},
      {"array_equal", "a1, a2, equal_nan=False", call_array_equal, "Whether the shapes and all elements are equal."},
      {"to_device", "x, device, /, *, stream=None, memory_space='device', blocking=True", call_to_device,
       "A copy on a device. That of a tensor which is there already costs nothing."},
      {"item", "x, /", call_item, "The only element, as a number on the host."},
  };
}

}  // namespace tenure::table
