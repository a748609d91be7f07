#include "tenure/statistics.hpp"

#include <cmath>
#include <limits>

#include "base/constants.hpp"
#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/rescaling.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

/// The number of elements behind each result. It also checks the axes under the caller's name.
std::int64_t reduced_count(std::string_view name, const Tensor& x, const Axes& axis) {
  return element_count(x.shape(), resolve_axes(name, axis, x.shape().size()));
}

DType real_result(std::string_view name, const Tensor& x) {
  ops::refuse_unordered(name, x);
  return is_float(x.dtype()) ? x.dtype() : float64;
}

/// What `diff` puts before or after `x`. A number, or a tensor of rank 0, fills one slice.
Tensor extension(const Tensor& x, std::size_t axis, const Operand& values) {
  const Shape one_slice = ops::with_extent(x.shape(), axis, 1);
  const Tensor* given = values.tensor();
  if (given == nullptr) {
    return core::filled("diff", one_slice, *values.scalar(), core::promote(x, values), core::context_of(x));
  }
  core::check_same_device("diff", x, *given);
  if (given->ndim() == 0) return broadcast_to(*given, one_slice);
  if (given->ndim() != x.ndim() || ops::with_extent(given->shape(), axis, 1) != one_slice) {
    fail<ValueError>("diff: shape {} cannot extend shape {} along axis {}", to_string(given->shape()),
                     to_string(x.shape()), axis);
  }
  return *given;
}

/// The elements, in the dtype that a norm with this result is computed in.
Tensor converted_for_norm(const Tensor& x, DType dtype) {
  const auto converted = [&](const Tensor& part) { return astype(astype(part, dtype), compute_dtype(dtype)); };
  return is_complex(x.dtype()) ? complex_from_parts(converted(real(x)), converted(imag(x))) : converted(x);
}

/// For a finite `ord` of magnitude 1 or more, whose powers could overflow or underflow. The elements are divided by the
/// dominant one, so that the largest power is 1.
Tensor rescaled_norm(const Tensor& sizes, const NormOptions& options, const ops::Total& total) {
  const Tensor extreme = (options.ord > 0 ? max : min)(sizes, {options.axis, true});
  const Tensor scale = where((extreme > 0) & (extreme < infinity), extreme, 1);
  const Tensor root = pow(total(pow(sizes / scale, options.ord)), 1 / options.ord);
  return root * reshape(scale, root.shape());
}

Tensor unrounded_norm(const Tensor& x, DType dtype, const NormOptions& options) {
  const auto total = [&](const Tensor& terms) {
    return sum(terms, {.axis = options.axis, .keepdims = options.keepdims});
  };
  const double ord = options.ord;
  const bool is_empty = reduced_count("norm", x, options.axis) == 0;
  const Tensor values = converted_for_norm(x, dtype);
  // The squares of 64-bit integers are too large for `float32`.
  const bool is_safe = !ops::needs_rescaling(x.dtype()) && (dtype == float64 || itemsize(x.dtype()) < 8);
  if (ord == 2 && is_safe) return sqrt(total(square(values)));
  if (ord == 2) {
    const auto [squares, scale] = ops::rescaled_squares(values, std::nullopt, total);
    return sqrt(squares) * scale;
  }
  const Tensor sizes = abs(values);
  if (ord == 1 || (ord == infinity && is_empty)) return total(sizes);
  if (ord == 0) return total(astype(sizes != 0, int64));
  if (ord == infinity) return max(sizes, {options.axis, options.keepdims});
  if (ord != -infinity) {
    if (std::abs(ord) >= 1 && !is_empty) return rescaled_norm(sizes, options, total);
    return pow(total(pow(sizes, ord)), 1 / ord);
  }
  if (is_empty) fail<ValueError>("norm: there is no smallest element in shape {}", to_string(x.shape()));
  return min(sizes, {options.axis, options.keepdims});
}

}  // namespace

Tensor count_nonzero(const Tensor& x, const ReduceOptions& options) {
  resolve_axes("count_nonzero", options.axis, x.shape().size());
  return sum(astype(x, bool_), {.axis = options.axis, .keepdims = options.keepdims});
}

Tensor diff(const Tensor& x, const DiffOptions& options) {
  if (options.n < 0) fail<ValueError>("diff: n must not be negative, but it is {}", options.n);
  const std::size_t axis = resolve_axis("diff", options.axis, x.shape().size());
  std::vector<Tensor> pieces = {x};
  if (options.prepend) pieces.insert(pieces.begin(), extension(x, axis, *options.prepend));
  if (options.append) pieces.push_back(extension(x, axis, *options.append));
  Tensor result = pieces.size() == 1 ? x : concat(pieces, {.axis = options.axis});
  if (options.n >= result.shape()[axis]) return ops::along(result, axis, slice(0, 0));
  for (std::int64_t done = 0; done < options.n; ++done) {
    const Tensor later = ops::along(result, axis, slice(1, std::nullopt));
    const Tensor earlier = ops::along(result, axis, slice(0, -1));
    result = result.dtype() == bool_ ? later != earlier : later - earlier;
  }
  return result;
}

Tensor softmax(const Tensor& x, const SoftmaxOptions& options) {
  const DType dtype = real_result("softmax", x);
  if (reduced_count("softmax", x, options.axis) == 0) return astype(x, dtype);
  const Tensor values = astype(x, compute_dtype(dtype));
  const Tensor weights = exp(values - max(values, {.axis = options.axis, .keepdims = true}));
  return astype(weights / sum(weights, {.axis = options.axis, .keepdims = true}), dtype);
}

Tensor logsumexp(const Tensor& x, const ReduceOptions& options) {
  const DType dtype = real_result("logsumexp", x);
  const Tensor values = astype(x, compute_dtype(dtype));
  const SumOptions over = {.axis = options.axis, .keepdims = options.keepdims};
  if (reduced_count("logsumexp", x, options.axis) == 0) return full_like(sum(values, over), -infinity, {dtype});
  // The largest terms are exactly 1. Leaving them out of the sum keeps the precision of the small ones, and avoids
  // subtracting infinities.
  const Tensor largest = max(values, {.axis = options.axis, .keepdims = true});
  const Tensor is_largest = values == largest;
  const Tensor others = sum(where(is_largest, 0, exp(values - largest)), over);
  const Tensor ties = sum(astype(is_largest, values.dtype()), over) - 1;
  return astype(reshape(largest, others.shape()) + log1p(others + ties), dtype);
}

Tensor norm(const Tensor& x, const NormOptions& options) {
  ops::refuse_field("norm", x);
  if (std::isnan(options.ord)) fail<ValueError>("norm: ord must not be NaN");
  const DType dtype = options.dtype.value_or(is_inexact(x.dtype()) ? part_dtype(x.dtype()) : float64);
  if (!is_float(dtype)) fail<TypeError>("norm: the dtype must be real and floating, not {}", dtype_name(dtype));
  return astype(unrounded_norm(x, dtype, options), dtype);
}

}  // namespace tenure
