#include "tenure/creation.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::functions {
namespace {

using Diagonal = Given<"SupportsIndex">;

/// One that is beyond 64 bits is outside every matrix all the same.
std::int64_t clamped(const Diagonal& k) {
  constexpr Integer limit = std::numeric_limits<std::int64_t>::max();
  if (const auto* huge = k.value.get<HugeInteger>())
    return static_cast<std::int64_t>(huge->rounded < 0 ? -limit : limit);
  return static_cast<std::int64_t>(std::clamp(to_wide_integer(k.value, k.name), -limit, limit));
}

template <Tensor (*Apply)(const Tensor&, const TriangleOptions&)>
Tensor triangle(const Tensor& x, const Diagonal& k) {
  return Apply(x, {.k = clamped(k)});
}

Tensor python_eye(std::int64_t rows, std::optional<std::int64_t> columns, const Diagonal& k,
                  const CreateOptions& options) {
  return eye(rows, columns, {clamped(k), options.dtype, options.device});
}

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

Tensor python_linspace(const Given<"complex">& start, const Given<"complex">& stop, std::int64_t num, bool endpoint,
                       const CreateOptions& options) {
  const auto end = [](const Argument& given) { return to_scalar(given.value, given.name, true); };
  return linspace(end(start), end(stop), num, {options.dtype, options.device, endpoint});
}

constexpr const char* shape_parameters = "shape, *, dtype=None; device=None";
constexpr const char* like_parameters = "x|prototype, /, *, dtype=None; device=None";

}  // namespace

Entries creation_entries() {
  return {
      row("asarray", python_asarray, "obj, /, *, dtype=None; device=None, copy=None",
          "A tensor of a number, nested lists or another library's array, whose data is copied at the call. A tensor "
          "itself is returned unchanged, unless it has to be converted or copy is True. With copy=False the memory is "
          "shared, or else it is a ValueError."),
      array_row("array", python_array, "obj, dtype=None, *, device=None", "asarray, always with a copy."),
      row("copy", python_copy, "x, /",
          "A tensor with the same values that aliases nothing. No data is copied until a write."),
      array_row("zeros", zeros, shape_parameters, "A tensor of zeros, by default float64."),
      array_row("ones", ones, shape_parameters, "A tensor of ones, by default float64."),
      array_row("empty", empty, shape_parameters, "A tensor of unspecified values, by default float64."),
      array_row("full", python_full, "shape, fill_value, *, dtype=None; device=None",
                "A tensor that repeats one value."),
      array_row("zeros_like", zeros_like, like_parameters, "Zeros with the shape, dtype and device of x."),
      array_row("ones_like", ones_like, like_parameters, "Ones with the shape, dtype and device of x."),
      array_row("empty_like", empty_like, like_parameters, "Unspecified values with the shape, dtype and device of x."),
      array_row("full_like", python_full_like, "x|prototype, /, fill_value, *, dtype=None; device=None",
                "One value, repeated with the shape, dtype and device of x."),
      row("arange", python_arange, "start=None, /, stop=None, step=1, *, dtype=None; device=None",
          "start, start + step and so on, up to but without stop. One argument alone is the stop."),
      row("linspace", python_linspace, "start, stop, /, num=50, *, endpoint=True; dtype=None, device=None",
          "num evenly spaced values from start to stop."),
      row("eye", python_eye, "n_rows|N, n_cols|M=None, /, *, k=0, dtype=None; device=None",
          "A matrix with ones on diagonal k and zeros elsewhere."),
      row("identity", identity, "n, dtype=None, *, device=None", "The identity matrix."),
      row("tril", triangle<tril>, "x, /, *, k=0;", "x with zeros above diagonal k of its last two axes."),
      row("triu", triangle<triu>, "x, /, *, k=0;", "x with zeros below diagonal k of its last two axes."),
      row("meshgrid", meshgrid, "*arrays, indexing='xy'",
          "For each vector, a grid that repeats it along the axes of the others. 'xy' swaps the first two axes of "
          "'ij'."),
  };
}

}  // namespace tenure::functions
