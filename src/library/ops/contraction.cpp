// The products that are composed from `contract` and `sum`.
#include <algorithm>
#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/contract.hpp"
#include "library/ops/support.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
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
  for (std::size_t pair = 0; pair < a_axes.size(); ++pair) {
    const std::int64_t extent = ops::extent_at("tensordot", a, a_axes[pair]);
    if (extent != ops::extent_at("tensordot", b, b_axes[pair])) refuse("summed sizes differ");
  }
  Shape shape = rows;
  for (const std::int64_t extent : columns) shape.push_back(extent);
  check_shape("tensordot", shape);

  const auto count = static_cast<int>(a_axes.size());
  return ops::contract_trailing(moveaxis(a, a_axes, axes_from(a.ndim() - count, count)),
                                moveaxis(b, b_axes, axes_from(0, count)), 0, count, result_type(a.dtype(), b.dtype()));
}

Tensor vecdot(const Tensor& a, const Tensor& b, const VecdotOptions& options) {
  core::check_same_device("vecdot", a, b);
  if (ops::extent_at("vecdot", a, options.axis) != ops::extent_at("vecdot", b, options.axis)) {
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

Tensor inner(const Tensor& a, const Tensor& b) {
  return a.ndim() == 0 || b.ndim() == 0 ? a * b : tensordot(a, b, Shape{-1}, Shape{-1});
}

Tensor vdot(const Tensor& a, const Tensor& b) { return vecdot(ops::flattened(a), ops::flattened(b)); }

Tensor matvec(const Tensor& matrices, const Tensor& vectors) {
  ops::require_min_rank("matvec", matrices, 2);
  ops::require_min_rank("matvec", vectors, 1);
  return squeeze(matmul(matrices, expand_dims(vectors, -1)), -1);
}

Tensor vecmat(const Tensor& vectors, const Tensor& matrices) {
  ops::require_min_rank("vecmat", vectors, 1);
  ops::require_min_rank("vecmat", matrices, 2);
  return squeeze(matmul(expand_dims(conj(vectors), -2), matrices), -2);
}

Tensor kron(const Tensor& a, const Tensor& b) {
  // Each axis of the result is one of `a` with one of `b` inside it.
  Shape left;
  Shape right;
  Shape shape;
  for (int back = std::max(a.ndim(), b.ndim()); back > 0; --back) {
    const std::int64_t blocks = back <= a.ndim() ? *(a.shape().end() - back) : 1;
    const std::int64_t within = back <= b.ndim() ? *(b.shape().end() - back) : 1;
    check_shape("kron", {blocks, within});
    shape.push_back(blocks * within);
    if (blocks != 1) {
      left.push_back(blocks);
      right.push_back(1);
    }
    if (within != 1) {
      left.push_back(1);
      right.push_back(within);
    }
  }
  return reshape(reshape(a, left) * reshape(b, right), shape);
}

Tensor cross(const Tensor& a, const Tensor& b, const CrossOptions& options) {
  const auto components = [&](const Tensor& x, std::int64_t own_axis) {
    const std::int64_t axis = options.axis.value_or(own_axis);
    const std::int64_t length = ops::extent_at("cross", x, axis);
    if (length != 3) fail<ValueError>("cross: the vectors need 3 elements, not {}", length);
    return unstack(x, {axis});
  };
  const std::vector<Tensor> u = components(a, options.axisa);
  const std::vector<Tensor> v = components(b, options.axisb);
  return stack({u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]},
               {options.axis.value_or(options.axisc)});
}

}  // namespace tenure
