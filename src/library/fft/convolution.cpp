// `convolve` and `correlate`: their modes, the direct method, and the choice of a method.
#include "library/fft/convolution.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/operands.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sampled.hpp"

namespace tenure {
namespace {

using fft::Convolution;

/// The sum of the products of the reversed kernel with each window of the signal.
Tensor convolve_directly(const Convolution& convolution) {
  const auto& [signal, kernel, axes, shape] = convolution;
  const std::size_t rank = shape.size();
  Tensor reached = signal;
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(rank);
  std::vector<std::int64_t> numbers;
  std::vector<std::int64_t> window_axes;
  Shape taps;
  std::optional<Tensor> is_inside;
  for (const auto& [axis, start, count] : axes) {
    numbers.push_back(static_cast<std::int64_t>(axis));
    window_axes.push_back(static_cast<std::int64_t>(rank + taps.size()));
    taps.push_back(kernel.shape()[axis]);
    const std::int64_t first = start - (taps.back() - 1);
    const std::int64_t extent = signal.shape()[axis];
    reached = ops::along(reached, axis, slice(std::max<std::int64_t>(first, 0), start + count));
    widths[axis] = {std::max<std::int64_t>(-first, 0), std::max<std::int64_t>(start + count - extent, 0)};
    if (widths[axis].first + widths[axis].second == 0 || !is_inexact(signal.dtype())) continue;
    // A zero of the padding times an infinity would be NaN, where NumPy has no term at all.
    const Tensor places =
        ops::along_axis_of_rank(ops::count_up(count, signal) + first, axis, rank + axes.size()) +
        ops::along_axis_of_rank(ops::count_up(taps.back(), signal), window_axes.back(), rank + axes.size());
    const Tensor is_given = (places >= 0) & (places < extent);
    is_inside = is_inside ? *is_inside & is_given : is_given;
  }
  const Tensor windows = sliding_window_view(pad(reached, widths), taps, {.axis = numbers});
  Tensor weights = flip(kernel, {.axis = numbers});
  for (const std::int64_t number : numbers) weights = swapaxes(expand_dims(weights, -1), number, -1);
  const Tensor products = ops::as_computed(windows) * ops::as_computed(weights);
  const Tensor terms = is_inside ? where(*is_inside, products, 0) : products;
  return astype(sum(terms, {.axis = window_axes, .dtype = terms.dtype()}), signal.dtype());
}

/// `is_reversed` says that `v` is the reverse of what the user gave, as for `correlate`.
Convolution convolution_of(std::string_view name, Tensor a, Tensor v, const std::string& mode, const Axes& axes,
                           bool is_reversed) {
  if (mode != "full" && mode != "same" && mode != "valid")
    fail<ValueError>("{}: the mode must be 'full', 'same' or 'valid', not {}", name, in_quotes(mode));
  const AxisMask convolved = resolve_axes(name, axes, a.shape().size());
  const auto refuse = [&](std::string_view rule) {
    fail<ValueError>("{}: {}, but the shapes are {} and {}", name, rule, to_string(a.shape()), to_string(v.shape()));
  };
  if (a.ndim() != v.ndim()) refuse("needs tensors of one rank");
  if (convolved == 0) refuse("needs at least one axis");

  const bool is_swapped = element_count(v.shape(), convolved) > element_count(a.shape(), convolved);
  Convolution convolution{is_swapped ? v : a, is_swapped ? a : v, {}, a.shape()};
  for (std::size_t axis = 0; axis < a.shape().size(); ++axis) {
    const std::int64_t extent = convolution.signal.shape()[axis];
    const std::int64_t taps = convolution.kernel.shape()[axis];
    if (!has_axis(convolved, axis)) {
      if (extent != taps && extent != 1 && taps != 1) refuse("the other axes must broadcast");
      convolution.shape[axis] = extent == 1 ? taps : extent;
      continue;
    }
    if (extent == 0 || taps == 0) refuse("needs axes that are not empty");
    if (mode == "valid" && taps > extent) refuse("for 'valid' one tensor must be at least as large along every axis");
    Convolution::Axis part{axis, 0, extent + taps - 1};
    if (mode == "valid") part = {axis, taps - 1, extent - taps + 1};
    // NumPy keeps the length of the longer vector, and SciPy the shape of the first tensor.
    if (mode == "same" && a.ndim() == 1) part = {axis, (taps - (is_swapped && is_reversed ? 0 : 1)) / 2, extent};
    if (mode == "same" && a.ndim() > 1) part = {axis, (v.shape()[axis] - 1) / 2, a.shape()[axis]};
    convolution.axes.push_back(part);
    convolution.shape[axis] = part.count;
  }
  check_shape(name, convolution.shape);
  return convolution;
}

Tensor convolve_named(std::string_view name, const Tensor& a, const Tensor& v, const std::string& mode,
                      const ConvolveOptions& options, bool is_reversed) {
  if (options.method != "auto" && options.method != "direct" && options.method != "fft")
    fail<ValueError>("{}: the method must be 'auto', 'direct' or 'fft', not {}", name, in_quotes(options.method));
  const Tensor first = atleast_1d(ops::promoted(name, a, core::promote(a, v)));
  Tensor second = atleast_1d(ops::as_tensor(name, v, first.dtype(), a));
  if (is_reversed && second.ndim() == first.ndim()) {
    resolve_axes(name, options.axes, second.shape().size());
    second = flip(is_complex(second.dtype()) ? conj(second) : second, {.axis = options.axes});
  }
  const Convolution convolution = convolution_of(name, first, second, mode, options.axes, is_reversed);
  if (element_count(convolution.shape) == 0)
    return core::filled(name, convolution.shape, 0, first.dtype(), core::context_of(first));

  const std::optional<double> transforms = fft::cost_by_transforms(convolution);
  if (!transforms && options.method == "fft")
    fail<TypeError>("{}: the method 'fft' cannot be exact for {} on {}", name, dtype_name(first.dtype()),
                    first.device().name());
  auto direct =
      static_cast<double>(element_count(convolution.shape) * part_count(first.dtype()) * part_count(first.dtype()));
  for (const Convolution::Axis& axis : convolution.axes)
    direct *= static_cast<double>(convolution.kernel.shape()[axis.number]);
  // The direct method reads a file once, with a small halo.
  const bool is_streamed = core::node_of(first)->is_streamed() || core::node_of(second)->is_streamed();
  if (options.method == "fft" || (options.method == "auto" && transforms && *transforms < direct && !is_streamed)) {
    if (const std::optional<Tensor> result = fft::convolve_by_transforms(convolution, options.method == "auto"))
      return *result;
  }
  return convolve_directly(convolution);
}

}  // namespace

Tensor convolve(const Tensor& a, const Tensor& v, const std::string& mode, const ConvolveOptions& options) {
  return convolve_named("convolve", a, v, mode, options, false);
}

Tensor correlate(const Tensor& a, const Tensor& v, const std::string& mode, const ConvolveOptions& options) {
  return convolve_named("correlate", a, v, mode, options, true);
}

}  // namespace tenure
