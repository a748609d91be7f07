#include "tenure/creation.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/mathematics.hpp"

namespace tenure::functions {
namespace {

/// The tensors in `source` move only if the call names a device.
Tensor python_array(const Given<"object">& source, const CreateOptions& options) {
  const bool stays = source.call.find("device") == nullptr && device_of(source.value);
  return to_tensor(source.value, source.name, {options.dtype, stays ? std::nullopt : options.device});
}

Made<"Tensor"> python_asarray(const Given<"object">& source, const CreateOptions& options, std::optional<bool> copy) {
  const auto* handle = source.value.get<Handle>();
  const bool is_unchanged = handle != nullptr && options.dtype.value_or(handle->dtype()) == handle->dtype() &&
                            options.device.value_or(handle->device()) == handle->device();
  if (is_unchanged && copy != true) return {source.value};
  if (copy == false) {
    fail<ValueError>("asarray: copy is False, but {} needs a copy{}", describe(source.value),
                     handle != nullptr ? " to change its dtype or device" : "");
  }
  return {array_to_value(python_array(source, options))};
}

Made<"Tensor"> python_copy(const Handle& x) { return {copy_to_value(x, x.value())}; }

Tensor python_full(const Shape& shape, const Given<"_ArrayLike">& fill, const CreateOptions& options) {
  if (is_weak(fill.value)) return full(shape, fill.scalar(), options);
  return contiguous(broadcast_to(to_tensor(fill.value, fill.name, options), shape));
}

Tensor python_full_like(const Handle& x, const Given<"_ArrayLike">& fill, const CreateOptions& options) {
  return python_full(x.shape(), fill, {options.dtype.value_or(x.dtype()), options.device});
}

Tensor python_arange(const Given<"float">& start, std::optional<Scalar> stop, std::optional<Scalar> step,
                     const CreateOptions& options) {
  if (!stop) return arange(0, start.scalar(), step.value_or(1), options);
  return arange(start.is_none() ? Scalar(0) : start.scalar(), *stop, step.value_or(1), options);
}

Tensor python_linspace(const Given<"_ArrayLike">& start, const Given<"_ArrayLike">& stop, std::int64_t num,
                       bool endpoint, const CreateOptions& options) {
  const auto has_axes = [](const Argument& given) { return !is_weak(given.value) && given.tensor().ndim() > 0; };
  if (has_axes(start) || has_axes(stop))
    return linspace(start.tensor(), stop.tensor(), num, {options.dtype, options.device, endpoint});
  const auto end = [](const Argument& given) { return to_scalar(given.value, given.name, true); };
  return linspace(end(start), end(stop), num, {options.dtype, options.device, endpoint});
}

Tensor python_geomspace(double start, double stop, std::int64_t num, bool endpoint, const CreateOptions& options) {
  return geomspace(start, stop, num, {options.dtype, options.device, endpoint});
}

constexpr const char* shape_parameters = "shape, *, dtype=None; device=None";
constexpr const char* like_parameters = "x|prototype, /, *, dtype=None; device=None";

}  // namespace

Entries creation_entries() {
  return {
      keeping_order(row(
          "asarray|asanyarray", python_asarray, "obj, /, *, dtype=None; device=None, copy=None",
          "A tensor of a number, nested lists or another library's array, whose data is copied at the call. A tensor "
          "itself is returned unchanged, unless it has to be converted or copy is True. With copy=False the memory is "
          "shared, or else it is a ValueError.")),
      row("asarray_chkfinite", asarray_chkfinite, "x|a", "x, or a ValueError if it has a NaN or an infinity."),
      keeping_order(
          array_row("array", python_array, "obj, dtype=None, *, device=None", "asarray, always with a copy.")),
      row("copy", python_copy, "x, /",
          "A tensor with the same values that aliases nothing. No data is copied until a write."),
      array_row("zeros", zeros, shape_parameters, "A tensor of zeros, by default float64."),
      array_row("ones", ones, shape_parameters, "A tensor of ones, by default float64."),
      array_row("empty", empty, shape_parameters, "A tensor of unspecified values, by default float64."),
      array_row("full", python_full, "shape, fill_value, *, dtype=None; device=None",
                "A tensor that repeats one value."),
      keeping_order(
          array_row("zeros_like", zeros_like, like_parameters, "Zeros with the shape, dtype and device of x.")),
      keeping_order(array_row("ones_like", ones_like, like_parameters, "Ones with the shape, dtype and device of x.")),
      keeping_order(array_row("empty_like", empty_like, like_parameters,
                              "Unspecified values with the shape, dtype and device of x.")),
      keeping_order(array_row("full_like", python_full_like, "x|prototype, /, fill_value, *, dtype=None; device=None",
                              "One value, repeated with the shape, dtype and device of x.")),
      row("arange", python_arange, "start=None, /, stop=None, step=1, *, dtype=None; device=None",
          "start, start + step and so on, up to but without stop. One argument alone is the stop."),
      row("linspace", python_linspace, "start, stop, /, num=50, *, endpoint=True; dtype=None, device=None",
          "num evenly spaced values from start to stop, along a new first axis."),
      row("logspace", logspace, "start, stop, num=50, endpoint=True, base=10.0, dtype=None, *, device=None",
          "base to the power of linspace."),
      row("geomspace", python_geomspace, "start, stop, num=50, endpoint=True, dtype=None, *, device=None",
          "num values from start to stop, each a fixed multiple of the one before."),
      row("indices", indices, "dimensions, dtype=None, *, device=None",
          "Each element's coordinates, along a new first axis."),
      row("ix_", ix_, "*args", "The index that picks every combination of these vectors' positions."),
      row("meshgrid", meshgrid, "*arrays, indexing='xy'",
          "For each vector, a grid that repeats it along the axes of the others. 'xy' swaps the first two axes of "
          "'ij'."),
  };
}

}  // namespace tenure::functions
