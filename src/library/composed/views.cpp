// The views that are composed of those in manipulation.cpp, and those whose elements overlap.

#include <algorithm>

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/support.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

std::vector<Tensor> parts_along(std::string_view name, const Tensor& x, const Sections& sections, std::int64_t axis,
                                bool must_be_equal) {
  const std::size_t along = resolve_axis(name, axis, x.shape().size());
  const std::int64_t length = x.shape()[along];
  std::vector<std::int64_t> cuts;
  if (const auto* count = std::get_if<std::int64_t>(&sections)) {
    if (*count <= 0) fail<ValueError>("{}: the count of parts must be positive, but it is {}", name, *count);
    if (must_be_equal && length % *count != 0)
      fail<ValueError>("{}: {} parts are not an equal division of {}", name, *count, length);
    cuts.reserve(static_cast<std::size_t>(*count));
    for (std::int64_t part = 1; part < *count; ++part)
      cuts.push_back(part * (length / *count) + std::min(part, length % *count));
  } else {
    cuts = std::get<std::vector<std::int64_t>>(sections);
  }
  cuts.push_back(length);
  std::vector<Tensor> parts;
  parts.reserve(cuts.size());
  std::int64_t start = 0;
  for (const std::int64_t cut : cuts) parts.push_back(ops::along(x, along, slice(std::exchange(start, cut), cut)));
  return parts;
}

}  // namespace

Tensor fliplr(const Tensor& x) {
  ops::require_min_rank("fliplr", x, 2);
  return flip(x, {.axis = 1});
}

Tensor flipud(const Tensor& x) {
  ops::require_min_rank("flipud", x, 1);
  return flip(x, {.axis = 0});
}

Tensor rot90(const Tensor& x, const Rot90Options& options) {
  if (options.axes.size() != 2) fail<ValueError>("rot90: needs two axes, not {}", to_string(options.axes));
  const std::int64_t first = options.axes[0];
  const std::int64_t second = options.axes[1];
  resolve_axes("rot90", {first, second}, x.shape().size());
  Tensor turned = x;
  for (std::int64_t turn = 0; turn < (options.k & 3); ++turn)
    turned = swapaxes(flip(turned, {.axis = second}), first, second);
  return turned;
}

Tensor rollaxis(const Tensor& x, std::int64_t axis, std::int64_t start) {
  const auto from = static_cast<std::int64_t>(resolve_axis("rollaxis", axis, x.shape().size()));
  const std::int64_t before =
      start == x.ndim() ? start : static_cast<std::int64_t>(resolve_axis("rollaxis", start, x.shape().size()));
  return moveaxis(x, {from}, {from < before ? before - 1 : before});
}

Tensor atleast_1d(const Tensor& x) { return x.ndim() < 1 ? reshape(x, {1}) : x; }
Tensor atleast_2d(const Tensor& x) { return x.ndim() < 2 ? expand_dims(atleast_1d(x), 0) : x; }
Tensor atleast_3d(const Tensor& x) { return x.ndim() < 3 ? expand_dims(atleast_2d(x), 2) : x; }

Tensor sliding_window_view(const Tensor& x, const Shape& window_shape, const WindowOptions& options) {
  constexpr std::string_view name = "sliding_window_view";
  const std::size_t count = options.axis.is_all() ? x.shape().size() : options.axis.list().size();
  if (window_shape.size() != count)
    fail<ValueError>("{}: the window {} needs an extent for each of {} axes", name, to_string(window_shape), count);
  Shape shape = x.shape();
  ir::Layout layout = graph::layout_of(*core::node_of(x));
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t axis = options.axis.is_all() ? at : resolve_axis(name, options.axis.list()[at], x.shape().size());
    if (window_shape[at] < 0 || window_shape[at] > shape[axis])
      fail<ValueError>("{}: the window {} does not fit shape {}", name, to_string(window_shape), to_string(x.shape()));
    shape[axis] -= window_shape[at] - 1;
    layout.set_stride(shape.size(), layout.stride(axis));
    shape.push_back(window_shape[at]);
  }
  check_shape(name, shape);
  return core::wrap(graph::make_view(graph::base_of(core::node_of(x)), shape, layout));
}

Tensor as_strided(const Tensor& x, const Shape& shape, const Shape& strides) {
  ops::check_within("as_strided", shape, {strides}, x.size());
  return core::view(contiguous(x), shape, {strides});
}

std::vector<Tensor> split(const Tensor& x, const Sections& sections, const SplitOptions& options) {
  return parts_along("split", x, sections, options.axis, true);
}

std::vector<Tensor> array_split(const Tensor& x, const Sections& sections, const SplitOptions& options) {
  return parts_along("array_split", x, sections, options.axis, false);
}

std::vector<Tensor> vsplit(const Tensor& x, const Sections& sections) {
  ops::require_min_rank("vsplit", x, 2);
  return parts_along("vsplit", x, sections, 0, true);
}

std::vector<Tensor> hsplit(const Tensor& x, const Sections& sections) {
  return parts_along("hsplit", x, sections, x.ndim() > 1 ? 1 : 0, true);
}
std::vector<Tensor> dsplit(const Tensor& x, const Sections& sections) {
  return parts_along("dsplit", x, sections, 2, true);
}

}  // namespace tenure
