// The products that are composed from `matmul` and `sum`.
#include "base/error.hpp"
#include "library/ops/support.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/matmul.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

/// `count` neighbouring axes.
Shape axes_from(std::int64_t first, std::int64_t count) {
  Shape axes;
  for (std::int64_t axis = first; axis < first + count; ++axis) axes.push_back(axis);
  return axes;
}

/// The extents of the axes that are not summed over.
Shape free_extents(const Tensor& x, const Shape& summed) {
  const AxisMask mask = resolve_axes("tensordot", std::vector(summed.begin(), summed.end()), x.shape().size());
  Shape extents;
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
    if (!has_axis(mask, axis)) extents.push_back(x.shape()[axis]);
  }
  return extents;
}

std::int64_t extent_of(std::string_view name, const Tensor& x, std::int64_t axis) {
  return x.shape()[resolve_axis(name, axis, x.shape().size())];
}

}  // namespace

Tensor tensordot(const Tensor& a, const Tensor& b, std::int64_t axes) {
  if (axes < 0 || axes > a.ndim() || axes > b.ndim()) {
    fail<ValueError>("tensordot: cannot sum over {} axes of shapes {} and {}", axes, to_string(a.shape()),
                     to_string(b.shape()));
  }
  return tensordot(a, b, axes_from(a.ndim() - axes, axes), axes_from(0, axes));
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Shape& a_axes, const Shape& b_axes) {
  core::check_same_device("tensordot", a, b);
  const auto refuse = [&](std::string_view rule) {
    fail<ValueError>("tensordot: {}: axes {} of shape {} and axes {} of shape {}", rule, to_string(a_axes),
                     to_string(a.shape()), to_string(b_axes), to_string(b.shape()));
  };
  if (a_axes.size() != b_axes.size()) refuse("the axes must come in pairs");
  const Shape rows = free_extents(a, a_axes);
  const Shape columns = free_extents(b, b_axes);
  std::int64_t inner = 1;
  for (std::size_t pair = 0; pair < a_axes.size(); ++pair) {
    const std::int64_t extent = extent_of("tensordot", a, a_axes[pair]);
    if (extent != extent_of("tensordot", b, b_axes[pair])) refuse("summed sizes differ");
    inner *= extent;
  }
  Shape shape = rows;
  for (const std::int64_t extent : columns) shape.push_back(extent);
  check_shape("tensordot", shape);

  const auto count = static_cast<std::int64_t>(a_axes.size());
  const Tensor left = reshape(moveaxis(a, a_axes, axes_from(a.ndim() - count, count)), {element_count(rows), inner});
  const Tensor right = reshape(moveaxis(b, b_axes, axes_from(0, count)), {inner, element_count(columns)});
  return reshape(matmul(left, right), shape);
}

Tensor vecdot(const Tensor& a, const Tensor& b, const VecdotOptions& options) {
  core::check_same_device("vecdot", a, b);
  if (extent_of("vecdot", a, options.axis) != extent_of("vecdot", b, options.axis)) {
    fail<ValueError>("vecdot: the sizes along axis {} differ: {} and {}", options.axis, to_string(a.shape()),
                     to_string(b.shape()));
  }
  const DType dtype = result_type(a.dtype(), b.dtype());
  const auto vectors = [&](const Tensor& x) {
    return ops::promoted("vecdot", moveaxis(x, {options.axis}, {-1}), compute_dtype(dtype));
  };
  const Tensor left = vectors(conj(a));
  const Tensor right = vectors(b);
  broadcast_shapes("vecdot", left.shape(), right.shape());
  return astype(sum(left * right, {.axis = -1, .dtype = left.dtype()}), dtype);
}

Tensor dot(const Tensor& a, const Tensor& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return a * b;
  if (a.shape().back() != b.shape()[static_cast<std::size_t>(std::max(b.ndim() - 2, 0))]) {
    fail<ValueError>("dot: the last axis of shape {} must match the {} axis of shape {}", to_string(a.shape()),
                     b.ndim() == 1 ? "only" : "last but one", to_string(b.shape()));
  }
  return b.ndim() <= 2 ? matmul(a, b) : tensordot(a, b, Shape{-1}, Shape{-2});
}

Tensor outer(const Tensor& a, const Tensor& b) { return reshape(a, {a.size(), 1}) * reshape(b, {b.size()}); }

}  // namespace tenure
