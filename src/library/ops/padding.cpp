#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"

namespace tenure {
namespace {

using Widths = std::vector<std::pair<std::int64_t, std::int64_t>>;
using Constants = std::vector<std::pair<Scalar, Scalar>>;

template <class Pair>
std::vector<Pair> for_each_axis(std::string_view argument, const std::vector<Pair>& pairs, const Shape& shape) {
  if (pairs.size() == 1) return std::vector(shape.size(), pairs[0]);
  if (pairs.size() == shape.size()) return pairs;
  fail<ValueError>("pad: {} needs one pair, or one for each axis of shape {}, but has {}", argument, to_string(shape),
                   pairs.size());
}

Shape padded_shape(Shape shape, const Widths& widths) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before < 0 || after < 0) fail<ValueError>("pad: a width is negative: ({}, {})", before, after);
    if (__builtin_add_overflow(shape[axis], before, &shape[axis]) ||
        __builtin_add_overflow(shape[axis], after, &shape[axis])) {
      fail<ValueError>("pad: the widths ({}, {}) are too large", before, after);
    }
  }
  check_shape("pad", shape);
  return shape;
}

/// Writes each element once: the borders from the last axis to the first, which gives NumPy's corners, then `x`.
Tensor pad_with_constants(const Tensor& x, const Shape& shape, const Widths& widths, const Constants& constants) {
  runtime::Context& context = core::context_of(x);
  if (element_count(shape) == 0) return core::filled("pad", shape, 0, x.dtype(), context);
  Tensor result = ops::uninitialised(shape, x.dtype(), context);
  // The block that is still to be written.
  Shape inside = shape;
  ir::Layout corner = ir::packed_layout(shape);
  const auto write = [&](const Tensor& values, std::int64_t offset) {
    if (values.size() > 0) result = ops::update(result, {corner.strides, corner.offset + offset}, values);
  };
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto [before, after] = widths[axis];
    const auto border = [&](std::int64_t width, const Scalar& value) {
      return core::filled("pad", ops::with_extent(inside, axis, width), value, x.dtype(), context);
    };
    write(border(before, constants[axis].first), 0);
    write(border(after, constants[axis].second), (shape[axis] - after) * corner.stride(axis));
    inside[axis] = x.shape()[axis];
    corner.offset += before * corner.stride(axis);
  }
  write(x, 0);
  return result;
}

/// Maps places that may lie outside an axis to places within it.
Tensor folded(const Tensor& places, std::int64_t extent, std::string_view mode) {
  if (mode == "edge" || extent == 1) return clip(places, {.min = 0, .max = extent - 1});
  if (mode == "wrap") return places % extent;
  const bool repeats_edge = mode == "symmetric";
  const std::int64_t period = 2 * (repeats_edge ? extent : extent - 1);
  const Tensor phase = places % period;
  return where(phase < extent, phase, (repeats_edge ? period - 1 : period) - phase);
}

Tensor pad_with_elements(const Tensor& x, const Shape& shape, const Widths& widths, std::string_view mode) {
  Tensor result = x;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t extent = x.shape()[axis];
    if (shape[axis] == extent) continue;
    if (extent == 0) fail<ValueError>("pad: mode '{}' cannot extend the empty axis {}", mode, axis);
    const Tensor places = core::iota({shape[axis]}, core::context_of(x)) - widths[axis].first;
    result = ops::take_unchecked(result, folded(places, extent, mode), axis);
  }
  return result;
}

}  // namespace

Tensor pad(const Tensor& x, const Widths& pad_width, const PadOptions& options) {
  constexpr std::array<std::string_view, 5> modes = {"constant", "edge", "reflect", "symmetric", "wrap"};
  if (std::ranges::count(modes, options.mode) == 0) {
    fail<ValueError>("pad: the mode must be 'constant', 'edge', 'reflect', 'symmetric' or 'wrap', not '{}'",
                     options.mode);
  }
  const Widths widths = for_each_axis("pad_width", pad_width, x.shape());
  const Shape shape = padded_shape(x.shape(), widths);
  const bool has_constants = !options.constant_values.empty();
  if (options.mode != "constant") {
    if (has_constants) fail<ValueError>("pad: mode '{}' takes no constant_values", options.mode);
    return core::snapshot_if_shared(pad_with_elements(x, shape, widths, options.mode));
  }
  const Constants constants =
      for_each_axis("constant_values", has_constants ? options.constant_values : Constants{{0, 0}}, x.shape());
  return shape == x.shape() ? core::snapshot_if_shared(x) : pad_with_constants(x, shape, widths, constants);
}

}  // namespace tenure
