// What NumPy's users write and the standard lacks: for PROGRAM, for methods, and for calls that NumPy dispatches.

#include <algorithm>
#include <numeric>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"
#include "table/entry.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/matmul.hpp"
#include "tenure/reduction.hpp"
#include "tenure/searching.hpp"

namespace tenure::table {
namespace {

Value call_array(Args args) {
  return tensor_to_value(to_tensor(args["obj"], args.role("obj"), args.options_for(args["obj"])));
}

Value call_copy(Args args) { return tensor_to_value(args.tensor()); }

Value call_identity(Args args) {
  return tensor_to_value(eye(args.integer("n"), std::nullopt, {.dtype = args.dtype(), .device = args.device()}));
}

Value call_ravel(Args args) { return rearranged(args.handle(), flattened); }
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
Value cumulative(Args args) {
  return tensor_to_value(Apply(along_one_axis(args), {.axis = args.optional_integer("axis"), .dtype = args.dtype()}));
}

Value call_dot(Args args) {
  const Tensor a = args.tensor();
  const Tensor b = args.tensor("other");
  if (a.ndim() == 0 || b.ndim() == 0) return tensor_to_value(a * b);
  return tensor_to_value(b.ndim() <= 2 ? matmul(a, b) : tensordot(a, b, Shape{-1}, Shape{-2}));
}

Value call_unique(Args args) {
  const Tensor values = unique_values(args.tensor());
  if (!is_inexact(values.dtype())) return tensor_to_value(values);
  // The NaNs come last, and NumPy keeps one of them.
  const auto numbers = sum(!isnan(values)).item<std::int64_t>();
  return tensor_to_value(values[slice(0, numbers + 1)]);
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
  return device == x.device() ? Value{x} : tensor_to_value(x.value().to_device(device));
}

Value call_item(Args args) {
  const Tensor x = args.tensor();
  if (x.size() != 1) fail<ValueError>("item: x must have one element, but its shape is {}", to_string(x.shape()));
  return {read_numbers(x)[0]};
}

constexpr const char* close_parameters = "a, b, rtol=1e-05, atol=1e-08, equal_nan=False";
constexpr const char* cumulative_parameters = "x, /, axis=None, dtype=None";

}  // namespace

Entries numpy_entries() {
  return {
      {"array", "obj, dtype=None, *, device=None", call_array, "asarray, always with a copy."},
      {"copy", "x, /", call_copy,
       "A tensor with the same values that aliases nothing. No data is copied until a write."},
      {"identity", "n, dtype=None, *, device=None", call_identity, "The identity matrix."},
      {"ravel", "x, /", call_ravel, "The elements on one axis: a view where strides allow."},
      {"flatten", "x, /", call_flatten, "A new tensor with the elements on one axis."},
      {"swapaxes", "x, /, axis1, axis2", call_swapaxes, "A view with two axes swapped."},
      {"cumsum", cumulative_parameters, cumulative<cumulative_sum>,
       "The running sums along an axis. By default x is flattened."},
      {"cumprod", cumulative_parameters, cumulative<cumulative_prod>,
       "The running products along an axis. By default x is flattened."},
      {"dot", "x, other, /", call_dot,
       "The sum of products over the last axis of x and the last but one of the other."},
      {"unique", "x, /", call_unique, "The distinct values, sorted, with at most one NaN."},
      {"isclose", close_parameters, call_isclose, "Whether abs(a - b) <= atol + rtol * abs(b)."},
      {"allclose", close_parameters, call_allclose, "Whether isclose holds everywhere."},
      {"array_equal", "a1, a2, equal_nan=False", call_array_equal, "Whether the shapes and all elements are equal."},
      {"to_device", "x, device, /, *, stream=None", call_to_device,
       "The same values on a device. A tensor that is there already is returned itself."},
      {"item", "x, /", call_item, "The only element, as a number on the host."},
  };
}

}  // namespace tenure::table
