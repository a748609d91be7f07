#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/support.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/diagonals.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/indexing.hpp"
#include "tenure/joining.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

void require_equal_extents(std::string_view name, const Tensor& x) {
  ops::require_min_rank(name, x, 2);
  if (x.shape() != Shape::filled(x.shape().size(), x.shape()[0]))
    fail<ValueError>("{}: all extents must be equal, but the shape is {}", name, to_string(x.shape()));
}

Tensor triangle_mask(std::int64_t n, const TriangleIndexOptions& options) {
  return ones({n, options.m.value_or(n)}, {bool_, options.device});
}

TriangleIndexOptions options_from(std::string_view name, const Tensor& x, const TriangleOptions& options) {
  ops::require_rank(name, x, 2);
  return {options.k, x.shape()[1], x.device()};
}

}  // namespace

Tensor diagonal(const Tensor& x, const DiagonalOptions& options) {
  ops::require_min_rank("diagonal", x, 2);
  const AxisMask pair = resolve_axes("diagonal", {options.axis1, options.axis2}, x.shape().size());
  const std::size_t down = resolve_axis("diagonal", options.axis1, x.shape().size());
  const std::size_t across = resolve_axis("diagonal", options.axis2, x.shape().size());
  const std::int64_t offset = std::clamp(options.offset, -x.shape()[down], x.shape()[across]);
  const std::int64_t row = std::max<std::int64_t>(-offset, 0);
  const std::int64_t column = std::max<std::int64_t>(offset, 0);

  const ir::Layout own = graph::layout_of(*core::node_of(x));
  Shape shape;
  ir::Layout layout{{}, own.offset + row * own.stride(down) + column * own.stride(across)};
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
    if (has_axis(pair, axis)) continue;
    shape.push_back(x.shape()[axis]);
    layout.strides.push_back(own.stride(axis));
  }
  shape.push_back(std::min(x.shape()[down] - row, x.shape()[across] - column));
  layout.strides.push_back(own.stride(down) + own.stride(across));
  return core::wrap(graph::make_view(graph::base_of(core::node_of(x)), shape, layout));
}

Tensor trace(const Tensor& x, const DiagonalOptions& options) { return sum(diagonal(x, options), {.axis = -1}); }

Tensor diag(const Tensor& x, const TriangleOptions& options) {
  if (x.ndim() == 2) return diagonal(x, {.offset = options.k});
  if (x.ndim() != 1) fail<ValueError>("diag: needs a vector or a matrix, but the shape is {}", to_string(x.shape()));
  // A larger offset makes too large a matrix all the same.
  constexpr std::int64_t max_offset = std::int64_t{1} << 56;
  const std::int64_t k = std::clamp(options.k, -max_offset, max_offset);
  const std::int64_t side = x.size() + std::abs(k);
  const Tensor is_on_it = eye(side, side, {k, bool_, x.device()});
  return where(is_on_it, pad(x, {{std::max<std::int64_t>(k, 0), std::max<std::int64_t>(-k, 0)}}), false);
}

Tensor diagflat(const Tensor& x, const TriangleOptions& options) { return diag(ops::flattened(x), options); }

void fill_diagonal(Tensor& x, const Tensor& values, const FillDiagonalOptions& options) {
  if (x.ndim() != 2) require_equal_extents("fill_diagonal", x);
  if (x.size() == 0 || values.size() == 0) return;
  const std::int64_t width = x.shape()[1];
  std::int64_t step = 0;
  for (int axis = 0; axis < x.ndim(); ++axis) step = step * width + 1;
  const std::int64_t count =
      ceil_div(x.ndim() == 2 && !options.wrap ? std::min(x.size(), width * width) : x.size(), step);
  const Tensor written = resize(ops::as_tensor("fill_diagonal", values, x.dtype(), x), {count});
  x = ops::update(x, {{step}}, written);
}

Tensor tri(std::int64_t n_rows, std::optional<std::int64_t> n_cols, const EyeOptions& options) {
  return tril(ones({n_rows, n_cols.value_or(n_rows)}, {options.dtype, options.device}), {options.k});
}

std::vector<Tensor> diag_indices(std::int64_t n, const DiagonalIndexOptions& options) {
  if (options.ndim < 0 || options.ndim > max_rank)
    fail<ValueError>("diag_indices: ndim must be from 0 to {}, not {}", max_rank, options.ndim);
  return std::vector(static_cast<std::size_t>(options.ndim), arange(n, {.device = options.device}));
}

std::vector<Tensor> diag_indices_from(const Tensor& x) {
  require_equal_extents("diag_indices_from", x);
  return diag_indices(x.shape()[0], {x.ndim(), x.device()});
}

std::vector<Tensor> tril_indices(std::int64_t n, const TriangleIndexOptions& options) {
  return nonzero(tril(triangle_mask(n, options), {options.k}));
}
std::vector<Tensor> triu_indices(std::int64_t n, const TriangleIndexOptions& options) {
  return nonzero(triu(triangle_mask(n, options), {options.k}));
}

std::vector<Tensor> tril_indices_from(const Tensor& x, const TriangleOptions& options) {
  const TriangleIndexOptions like = options_from("tril_indices_from", x, options);
  return tril_indices(x.shape()[0], like);
}

std::vector<Tensor> triu_indices_from(const Tensor& x, const TriangleOptions& options) {
  const TriangleIndexOptions like = options_from("triu_indices_from", x, options);
  return triu_indices(x.shape()[0], like);
}

}  // namespace tenure
