// Ranges and grids that are composed of those in creation.cpp.

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/support.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/indexing.hpp"

namespace tenure {

Tensor linspace(const Tensor& start, const Tensor& stop, std::int64_t num, const LinspaceOptions& options) {
  check_shape("linspace", {num});
  const DType own = result_type_with_weak(result_type(start.dtype(), stop.dtype()), float64);
  const auto [first, last] = ops::promoted_pair("linspace", start, stop, own);
  // At half the scale, no distance overflows.
  const Tensor scale = where(isinf(last - first), 2, ones_like(real(first)));
  const Tensor distance = last / scale - first / scale;
  const Tensor position = ops::along_axis_of_rank(ops::count_up(num, start), 0, distance.shape().size() + 1);
  const std::int64_t intervals = std::max<std::int64_t>(1, options.endpoint ? num - 1 : num);
  const Tensor count = astype(position, part_dtype(own));
  const Tensor step = distance / intervals;
  Tensor values = (where(step == 0, count / intervals * distance, count * step) + first / scale) * scale;
  if (options.endpoint && num > 1) values = where(position == num - 1, last, values);
  const DType dtype = options.dtype.value_or(own);
  return asarray(is_integer(dtype) ? floor(values) : values, {dtype, options.device});
}

Tensor logspace(double start, double stop, std::int64_t num, const LogspaceOptions& options) {
  const Tensor exponents = linspace(start, stop, num, {.device = options.device, .endpoint = options.endpoint});
  return astype(pow(options.base, exponents), options.dtype.value_or(float64));
}

Tensor geomspace(double start, double stop, std::int64_t num, const LinspaceOptions& options) {
  if (start == 0 || stop == 0) fail<ValueError>("geomspace: a geometric sequence cannot include zero");
  const double sign = std::copysign(1.0, start);
  Tensor values = sign * logspace(std::log10(start * sign), std::log10(stop * sign), num,
                                  {.endpoint = options.endpoint, .device = options.device});
  const Tensor position = ops::count_up(num, values);
  if (options.endpoint) values = where(position == num - 1, stop, values);
  return astype(where(position == 0, start, values), options.dtype.value_or(float64));
}

Tensor indices(const Shape& shape, const CreateOptions& options) {
  Shape result = {std::ssize(shape)};
  for (const std::int64_t extent : shape) result.push_back(extent);
  check_shape("indices", result);
  Tensor grid = zeros(result, {options.dtype.value_or(int64), options.device});
  const Tensor which = ops::along_axis_of_rank(ops::count_up(result[0], grid), 0, result.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    grid = where(which == axis,
                 astype(ops::along_axis_of_rank(ops::count_up(shape[axis], grid), axis, shape.size()), grid.dtype()),
                 grid);
  return grid;
}

std::vector<Tensor> ix_(const std::vector<Tensor>& vectors) {
  std::vector<Tensor> index;
  for (const Tensor& vector : vectors) {
    ops::require_rank("ix_", vector, 1);
    const bool is_mask = vector.dtype() == bool_ || vector.size() == 0;
    index.push_back(ops::along_axis_of_rank(is_mask ? flatnonzero(vector) : vector, index.size(), vectors.size()));
  }
  return index;
}

}  // namespace tenure
