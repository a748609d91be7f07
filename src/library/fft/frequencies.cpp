// The frequencies of a spectrum, and the shifts that put them in order.
#include "base/error.hpp"
#include "library/fft/methods.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/fft.hpp"
#include "tenure/joining.hpp"

namespace tenure::fft {
namespace {

Tensor counts_below(std::string_view name, std::int64_t n, std::int64_t count, const FrequencyOptions& options) {
  if (n < 1) fail<ValueError>("{}: n must be at least 1, not {}", name, n);
  if (!is_float(options.dtype))
    fail<TypeError>("{}: needs a real floating dtype, not {}", name, dtype_name(options.dtype));
  if (options.d == 0) fail<ValueError>("{}: the distance d between samples must not be 0", name);
  check_shape(name, {count});
  return core::iota({count}, core::context_for(options.device));
}

Tensor as_frequencies(const Tensor& cycles, std::int64_t n, const FrequencyOptions& options) {
  const DType computed = is_narrow_float(options.dtype) ? float32 : options.dtype;
  return astype(astype(cycles, computed) * (1 / (static_cast<double>(n) * options.d)), options.dtype);
}

/// `roll` by half of each axis, as one gather, which unlike a roll fuses with the work around it.
Tensor shifted(std::string_view name, const Tensor& x, const Axes& axes, std::int64_t direction) {
  const Shape& shape = x.shape();
  Shape distances = Shape::filled(shape.size(), 0);
  const std::size_t count = axes.is_all() ? shape.size() : axes.list().size();
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis = axes.is_all() ? i : resolve_axis(name, axes.list()[i], shape.size());
    if (shape[axis] > 0)
      distances[axis] = (distances[axis] + shape[axis] + direction * (shape[axis] / 2)) % shape[axis];
  }
  // A gather would need all of a streamed tensor at once.
  const bool is_streamed = core::node_of(x)->is_streamed();
  Tensor rolled = x;
  ir::Layout layout = graph::layout_of(*core::node_of(x));
  std::optional<Tensor> offsets;
  for (std::size_t axis = 0; axis < shape.size() && x.size() > 0; ++axis) {
    if (distances[axis] == 0) continue;
    if (is_streamed) {
      rolled = roll(rolled, {distances[axis]}, {.axis = static_cast<std::int64_t>(axis)});
      continue;
    }
    const auto place_of = [&](const Tensor& k) {
      return k - distances[axis] + where(k < distances[axis], shape[axis], 0);
    };
    const Tensor own =
        aligned_with(tabulated("rolled", distances[axis], shape[axis], x, place_of), x, axis) * layout.stride(axis);
    offsets = offsets ? *offsets + own : own;
    layout.set_stride(axis, 0);
  }
  return offsets ? ops::gather(x, shape, layout, *offsets) : core::snapshot_if_shared(rolled);
}

}  // namespace

Tensor fftfreq(std::int64_t n, const FrequencyOptions& options) {
  const Tensor k = counts_below("fftfreq", n, n, options);
  return as_frequencies(where(2 * k < n, k, k - n), n, options);
}

Tensor rfftfreq(std::int64_t n, const FrequencyOptions& options) {
  return as_frequencies(counts_below("rfftfreq", n, n / 2 + 1, options), n, options);
}

Tensor fftshift(const Tensor& x, const ShiftOptions& options) { return shifted("fftshift", x, options.axes, 1); }
Tensor ifftshift(const Tensor& x, const ShiftOptions& options) { return shifted("ifftshift", x, options.axes, -1); }

}  // namespace tenure::fft
