#include "tenure/creation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "base/error.hpp"
#include "library/ops/support.hpp"
#include "runtime/memory/serial_lock.hpp"
#include "runtime/transfer/transfer.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

using core::context_for;
using core::filled;

/// For each element of a matrix, its column less its row.
Tensor diagonal_numbers(std::int64_t rows, std::int64_t columns, runtime::Context& context) {
  return core::iota({columns}, context) - core::iota({rows, 1}, context);
}

Tensor diagonal_numbers_of(std::string_view name, const Tensor& x) {
  if (x.ndim() < 2) fail<ValueError>("{}: needs two axes or more, but the shape is {}", name, to_string(x.shape()));
  return diagonal_numbers(x.shape()[x.shape().size() - 2], x.shape().back(), core::node_of(x)->context);
}

using Wide = core::WideInteger;

std::int64_t checked_length(double length) {
  if (!(length < 0x1p56)) fail<ValueError>("arange: the length must be finite and under 2^56, but it is {}", length);
  return length > 0 ? static_cast<std::int64_t>(length) : 0;
}

Tensor integer_range(Wide start, Wide stop, Wide step, DType dtype, runtime::Context& context) {
  const Wide steps = std::max<Wide>(0, (stop - start + step + (step > 0 ? -1 : 1)) / step);
  checked_length(static_cast<double>(steps));
  const auto length = static_cast<std::int64_t>(steps);
  const Wide last = start + (steps - 1) * step;
  for (const Wide end : {start, last}) {
    const Scalar value = end < 0 ? Scalar(static_cast<std::int64_t>(end)) : Scalar(static_cast<std::uint64_t>(end));
    if (length > 0) core::scalar_tensor("arange", value, dtype, context);
  }
  // The arithmetic wraps, and every result fits.
  const Tensor values =
      core::iota({length}, context) * static_cast<std::int64_t>(step) + static_cast<std::int64_t>(start);
  const bool is_unsigned = std::max(start, last) > static_cast<Wide>(highest_bits(int64));
  const Tensor exact = is_unsigned ? astype(values, uint64) : values;
  return astype(is_field(dtype) ? astype(exact, part_dtype(dtype)) : exact, dtype);
}

/// If so, the range is computed at half its scale, and then doubled.
bool distance_overflows(double start, double stop) {
  return std::isfinite(start) && std::isfinite(stop) && std::isinf(stop - start);
}

Tensor stepped_values(double start, double stop, double step, runtime::Context& context) {
  if (distance_overflows(start, stop)) return stepped_values(start / 2, stop / 2, step / 2, context) * 2;
  const std::int64_t length = checked_length(std::ceil((stop - start) / step));
  // NumPy's step is the distance between its first two values.
  const double distance = (start + step) - start;
  return core::iota({length}, context) * (length > 1 ? distance : 0.0) + start;
}

Tensor spaced_values(double start, double stop, std::int64_t num, bool endpoint, runtime::Context& context) {
  if (distance_overflows(start, stop)) return spaced_values(start / 2, stop / 2, num, endpoint, context) * 2;
  const Tensor position = core::iota({num}, context);
  const auto intervals = static_cast<double>(std::max<std::int64_t>(1, endpoint ? num - 1 : num));
  const double step = (stop - start) / intervals;
  // A step that underflows would lose the distance, or its digits.
  const bool underflows = std::abs(step) < std::numeric_limits<double>::min();
  const Tensor values = (underflows ? position / intervals * (stop - start) : position * step) + start;
  return endpoint && num > 1 ? where(position == num - 1, stop, values) : values;
}

/// Makes a tensor of `dtype` on `target`, where `make` computes in the dtype `needed`. If `target` supports `dtype` but
/// not `needed`, the host computes it and the result is uploaded.
Tensor made_through(DType needed, DType dtype, runtime::Context& target,
                    const std::function<Tensor(runtime::Context&)>& make) {
  if (target.has_dtype(needed) || !target.has_dtype(dtype)) return astype(make(target), dtype);
  return astype(make(context_for(Device("cpu"))), dtype).to_device(target.device());
}

}  // namespace

Tensor from_bytes(std::span<const std::byte> bytes, DType dtype, const Shape& shape, const CreateOptions& options) {
  check_shape("asarray", shape);
  if (bytes.size() != byte_size(shape, dtype)) {
    fail<ValueError>("asarray: shape {} of {} takes {} bytes, but {} were given", to_string(shape), dtype_name(dtype),
                     byte_size(shape, dtype), bytes.size());
  }
  if (is_field(dtype)) {
    const auto [word, words] = as_words(dtype, shape);
    return astype(from_bytes(bytes, word, words, {dtype, options.device}), options.dtype.value_or(dtype));
  }
  return made_through(
      dtype, options.dtype.value_or(dtype), context_for(options.device), [&](runtime::Context& context) {
        const runtime::MemorySource source(bytes);
        const runtime::SerialLock turn(context);
        return core::wrap(
            graph::make_input(context, dtype, shape, runtime::upload(context, {&source, {dtype, shape}})));
      });
}

Tensor asarray(const Operand& value, const CreateOptions& options) {
  if (const Tensor* x = value.tensor()) {
    const DType dtype = options.dtype.value_or(x->dtype());
    if (!options.device || *options.device == core::context_of(*x).device()) return astype(*x, dtype);
    const bool can_arrive = context_for(options.device).has_dtype(x->dtype());
    return astype((can_arrive ? *x : astype(*x, dtype)).to_device(*options.device), dtype);
  }
  const Scalar& number = *value.scalar();
  Tensor scalar = core::scalar_tensor("asarray", number, options.dtype.value_or(core::natural_dtype(number)),
                                      context_for(options.device));
  // It may be a placeholder, which an equal number must not stand in for.
  const graph::NodePtr& node = core::node_of(scalar);
  if (node->kind() == ir::NodeKind::Scalar) node->is_anonymous = false;
  return scalar;
}

Tensor full(const Shape& shape, Scalar fill_value, const CreateOptions& options) {
  return filled("full", shape, fill_value, options.dtype.value_or(core::natural_dtype(fill_value)),
                context_for(options.device));
}

Tensor zeros(const Shape& shape, const CreateOptions& options) {
  return filled("zeros", shape, 0, options.dtype.value_or(float64), context_for(options.device));
}

Tensor ones(const Shape& shape, const CreateOptions& options) {
  return filled("ones", shape, 1, options.dtype.value_or(float64), context_for(options.device));
}

// Zeros cost nothing until they are stored, and keep results the same from run to run.
Tensor empty(const Shape& shape, const CreateOptions& options) {
  return filled("empty", shape, 0, options.dtype.value_or(float64), context_for(options.device));
}

Tensor full_like(const Tensor& x, Scalar fill_value, const CreateOptions& options) {
  return filled("full_like", x.shape(), fill_value, options.dtype.value_or(x.dtype()),
                options.device ? context_for(options.device) : core::node_of(x)->context);
}

Tensor zeros_like(const Tensor& x, const CreateOptions& options) { return full_like(x, 0, options); }
Tensor ones_like(const Tensor& x, const CreateOptions& options) { return full_like(x, 1, options); }
Tensor empty_like(const Tensor& x, const CreateOptions& options) { return full_like(x, 0, options); }

Tensor arange(Scalar stop, const CreateOptions& options) { return arange(0, stop, 1, options); }
Tensor arange(Scalar start, Scalar stop, const CreateOptions& options) { return arange(start, stop, 1, options); }

Tensor arange(Scalar start, Scalar stop, Scalar step, const CreateOptions& options) {
  using core::to_double;
  for (const Scalar& number : {start, stop, step}) {
    if (is_complex(core::natural_dtype(number))) fail<TypeError>("arange: not defined for complex numbers");
  }
  if (to_double(step) == 0) fail<ValueError>("arange: the step must not be 0");
  runtime::Context& context = context_for(options.device);
  const auto is_integral = [](const Scalar& number) { return core::natural_dtype(number) != float64; };
  if (is_integral(start) && is_integral(stop) && is_integral(step)) {
    return integer_range(core::real_part<Wide>(start), core::real_part<Wide>(stop), core::real_part<Wide>(step),
                         options.dtype.value_or(int64), context);
  }
  return made_through(float64, options.dtype.value_or(float64), context, [&](runtime::Context& maker) {
    return stepped_values(to_double(start), to_double(stop), to_double(step), maker);
  });
}

Tensor linspace(Scalar start, Scalar stop, std::int64_t num, const LinspaceOptions& options) {
  check_shape("linspace", {num});
  const bool has_two_parts = is_complex(core::natural_dtype(start)) || is_complex(core::natural_dtype(stop));
  const DType dtype = options.dtype.value_or(has_two_parts ? complex128 : float64);
  return made_through(float64, dtype, context_for(options.device), [&](runtime::Context& maker) {
    const auto values_of = [&](double (*part)(const Scalar&)) {
      return spaced_values(part(start), part(stop), num, options.endpoint, maker);
    };
    Tensor values = values_of(core::to_double);
    if (has_two_parts) values = complex_from_parts(values, values_of(core::imaginary_part));
    return is_integer(dtype) ? floor(values) : values;
  });
}

Tensor eye(std::int64_t n_rows, std::optional<std::int64_t> n_cols, const EyeOptions& options) {
  const std::int64_t columns = n_cols.value_or(n_rows);
  check_shape("eye", {n_rows, columns});
  return astype(diagonal_numbers(n_rows, columns, context_for(options.device)) == options.k,
                options.dtype.value_or(float64));
}

Tensor tril(const Tensor& x, const TriangleOptions& options) {
  return where(diagonal_numbers_of("tril", x) <= options.k, x, false);
}
Tensor triu(const Tensor& x, const TriangleOptions& options) {
  return where(diagonal_numbers_of("triu", x) >= options.k, x, false);
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& arrays, const MeshgridOptions& options) {
  if (options.indexing != "xy" && options.indexing != "ij") {
    fail<ValueError>("meshgrid: indexing must be 'xy' or 'ij', not '{}'", options.indexing);
  }
  const bool swaps = options.indexing == "xy" && arrays.size() > 1;
  const auto axis_of = [&](std::size_t array) { return swaps && array < 2 ? 1 - array : array; };
  Shape shape = Shape::filled(arrays.size(), 1);
  for (std::size_t array = 0; array < arrays.size(); ++array) {
    core::check_same_device("meshgrid", arrays[0], arrays[array]);
    shape[axis_of(array)] = arrays[array].size();
  }
  check_shape("meshgrid", shape);
  std::vector<Tensor> grids;
  grids.reserve(arrays.size());
  for (std::size_t array = 0; array < arrays.size(); ++array) {
    Shape line = Shape::filled(arrays.size(), 1);
    line[axis_of(array)] = arrays[array].size();
    grids.push_back(broadcast_to(reshape(core::snapshot_if_shared(arrays[array]), line), shape));
  }
  return grids;
}

Tensor identity(std::int64_t n, const CreateOptions& options) {
  check_shape("identity", {n, n});
  return eye(n, std::nullopt, {.dtype = options.dtype, .device = options.device});
}

}  // namespace tenure
