#include "tenure/creation.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "frontend/functions/entry.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::table {
namespace {

template <Tensor (*Create)(const Shape&, const CreateOptions&)>
Value of_shape(Args args) {
  return array_to_value(Create(args.shape(), args.create_options()));
}

template <Tensor (*Create)(const Tensor&, const CreateOptions&)>
Value like(Args args) {
  return array_to_value(Create(args.tensor(), args.create_options()));
}

/// One that is beyond 64 bits is outside every matrix all the same.
std::int64_t diagonal(Args args) {
  constexpr Integer limit = std::numeric_limits<std::int64_t>::max();
  if (const auto* huge = args["k"].get<HugeInteger>())
    return static_cast<std::int64_t>(huge->rounded < 0 ? -limit : limit);
  return static_cast<std::int64_t>(std::clamp(to_wide_integer(args["k"], args.role("k")), -limit, limit));
}

template <Tensor (*Apply)(const Tensor&, const TriangleOptions&)>
Value triangle(Args args) {
  return array_to_value(Apply(args.tensor(), {.k = diagonal(args)}));
}

Value call_asarray(Args args) {
  const Value& source = args["obj"];
  const CreateOptions options = args.options_for(source);
  const std::optional<bool> copy = args.optional_flag("copy");
  const auto* handle = source.get<Handle>();
  const bool is_unchanged = handle != nullptr && options.dtype.value_or(handle->dtype()) == handle->dtype() &&
                            options.device.value_or(handle->device()) == handle->device();
  if (is_unchanged && copy != true) return source;
  if (copy == false) {
    fail<ValueError>("asarray: copy is False, but {} needs a copy{}", describe(source),
                     handle != nullptr ? " to change its dtype or device" : "");
  }
  return array_to_value(to_tensor(source, args.role("obj"), options));
}

Value filled(Args args, const Shape& shape, std::optional<DType> dtype) {
  const Value& fill = args["fill_value"];
  const CreateOptions options{.dtype = dtype, .device = args.device()};
  if (is_weak(fill)) return array_to_value(full(shape, args.scalar("fill_value"), options));
  return array_to_value(contiguous(broadcast_to(to_tensor(fill, args.role("fill_value"), options), shape)));
}

Value call_full(Args args) { return filled(args, args.shape(), args.dtype()); }

Value call_full_like(Args args) {
  const Handle x = args.handle();
  return filled(args, x.shape(), args.dtype().value_or(x.dtype()));
}

Value call_arange(Args args) {
  const Scalar step = args.has("step") ? args.scalar("step") : Scalar(1);
  if (!args.has("stop")) return array_to_value(arange(0, args.scalar("start"), step, args.create_options()));
  const Scalar start = args.has("start") ? args.scalar("start") : Scalar(0);
  return array_to_value(arange(start, args.scalar("stop"), step, args.create_options()));
}

Value call_linspace(Args args) {
  const auto end = [&](std::string_view name) { return to_scalar(args[name], args.role(name), true); };
  const LinspaceOptions options{.dtype = args.dtype(), .device = args.device(), .endpoint = args.flag("endpoint")};
  return array_to_value(linspace(end("start"), end("stop"), args.integer("num"), options));
}

Value call_eye(Args args) {
  const EyeOptions options{.k = diagonal(args), .dtype = args.dtype(), .device = args.device()};
  return array_to_value(eye(args.integer("n_rows"), args.optional_integer("n_cols"), options));
}

Value call_meshgrid(Args args) {
  return tensors_to_value(meshgrid(args.tensors("arrays"), {.indexing = args.text("indexing")}));
}

constexpr const char* shape_parameters = "shape, *, dtype=None; device=None";
constexpr const char* like_parameters = "x|prototype, /, *, dtype=None; device=None";

}  // namespace

Entries creation_entries() {
  return {
      {"asarray", "obj, /, *, dtype=None; device=None, copy=None", call_asarray,
       "A tensor of a number, nested lists or another library's array, whose data is copied at the call. A tensor "
       "itself is returned unchanged, unless it has to be converted or copy is True. With copy=False the memory is "
       "shared, or else it is a ValueError."},
      {"zeros", shape_parameters, of_shape<zeros>, "A tensor of zeros, by default float64."},
      {"ones", shape_parameters, of_shape<ones>, "A tensor of ones, by default float64."},
      {"empty", shape_parameters, of_shape<empty>, "A tensor of unspecified values, by default float64."},
      {"full", "shape, fill_value, *, dtype=None; device=None", call_full, "A tensor that repeats one value."},
      {"zeros_like", like_parameters, like<zeros_like>, "Zeros with the shape, dtype and device of x."},
      {"ones_like", like_parameters, like<ones_like>, "Ones with the shape, dtype and device of x."},
      {"empty_like", like_parameters, like<empty_like>, "Unspecified values with the shape, dtype and device of x."},
      {"full_like", "x|prototype, /, fill_value, *, dtype=None; device=None", call_full_like,
       "One value, repeated with the shape, dtype and device of x."},
      {"arange", "start=None, /, stop=None, step=1, *, dtype=None; device=None", call_arange,
       "start, start + step and so on, up to but without stop. One argument alone is the stop."},
      {"linspace", "start, stop, /, num=50, *, endpoint=True; dtype=None, device=None", call_linspace,
       "num evenly spaced values from start to stop."},
      {"eye", "n_rows|N, n_cols|M=None, /, *, k=0, dtype=None; device=None", call_eye,
       "A matrix with ones on diagonal k and zeros elsewhere."},
      {"tril", "x, /, *, k=0;", triangle<tril>, "x with zeros above diagonal k of its last two axes."},
      {"triu", "x, /, *, k=0;", triangle<triu>, "x with zeros below diagonal k of its last two axes."},
      {"meshgrid", "*arrays, indexing='xy'", call_meshgrid,
       "For each vector, a grid that repeats it along the axes of the others. 'xy' swaps the first two axes of 'ij'."},
  };
}

}  // namespace tenure::table
