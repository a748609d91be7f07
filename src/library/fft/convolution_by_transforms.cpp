// Convolution as a product of spectra. A short kernel along one axis goes through the signal in overlapping frames.
// Integers are cut into limbs so short that rounding each product's convolution makes it exact.
#include <algorithm>
#include <bit>
#include <cmath>

#include "library/fft/convolution.hpp"
#include "library/fft/methods.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/fft.hpp"
#include "tenure/joining.hpp"

namespace tenure::fft {
namespace {

/// A frame is at least this many kernels long, so that the overlap wastes little.
constexpr std::int64_t kernels_in_frame = 4;
constexpr std::int64_t min_frame_length = 1024;

/// The lengths of the transforms, and how the signal is cut.
class Spectra {
 public:
  explicit Spectra(const Convolution& convolution) : convolution_(convolution) {
    std::vector<std::int64_t> axes;
    Shape lengths;
    for (const auto& [axis, start, count] : convolution.axes) {
      // What wraps around must miss the part that is wanted.
      const std::int64_t full = convolution.signal.shape()[axis] + taps(axis) - 1;
      axes.push_back(static_cast<std::int64_t>(axis));
      lengths.push_back(next_fast_len(std::max(full - start, start + count)));
    }
    const auto [axis, start, count] = convolution.axes[0];
    const auto frame = static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(std::max(kernels_in_frame * taps(axis), min_frame_length))));
    if (axes.size() == 1 && 4 * frame <= lengths[0]) {
      hop_ = frame - taps(axis) + 1;
      frames_ = ceil_div(count, hop_);
      lengths = {frame};
      ++axes[0];
    }
    options_ = {lengths, axes};
  }

  /// The points of one transform; and of all those of a tensor with this shape.
  std::int64_t length() const { return element_count(options_.s.value()); }
  double points_of(const Shape& shape, bool is_kernel) const {
    auto points = static_cast<double>(element_count(shape)) * static_cast<double>(length() * (is_kernel ? 1 : frames_));
    for (const Convolution::Axis& axis : convolution_.axes) points /= static_cast<double>(shape[axis.number]);
    return points;
  }

  Tensor of_signal(const Tensor& signal) const {
    if (hop_ == 0) return forward(signal);
    const auto [axis, start, count] = convolution_.axes[0];
    std::vector<std::pair<std::int64_t, std::int64_t>> widths(signal.shape().size());
    const std::int64_t first = start - (taps(axis) - 1);
    const std::int64_t end = first + (frames_ - 1) * hop_ + length();
    widths[axis] = {std::max<std::int64_t>(-first, 0), std::max<std::int64_t>(end - signal.shape()[axis], 0)};
    const Tensor reached = ops::along(signal, axis, slice(std::max<std::int64_t>(first, 0), end));
    const auto number = static_cast<std::int64_t>(axis);
    const Tensor windows = sliding_window_view(pad(reached, widths), {length()}, {.axis = number});
    return forward(moveaxis(ops::along(windows, axis, slice(0, frames_ * hop_, hop_)), {-1}, {number + 1}));
  }

  Tensor of_kernel(const Tensor& kernel) const {
    return forward(hop_ == 0 ? kernel : expand_dims(kernel, static_cast<std::int64_t>(convolution_.axes[0].number)));
  }

  /// The elementwise function `finish` of the wanted part of the convolution with this spectrum.
  Tensor result_of(const Tensor& product, const std::function<Tensor(const Tensor&)>& finish) const {
    Tensor result = is_complex(convolution_.signal.dtype()) ? ifftn(product, options_) : irfftn(product, options_);
    if (hop_ == 0) {
      for (const auto& [axis, start, count] : convolution_.axes)
        result = ops::along(result, axis, slice(start, start + count));
      return finish(result);
    }
    const auto [axis, start, count] = convolution_.axes[0];
    result = finish(ops::along(result, axis + 1, slice(taps(axis) - 1, std::nullopt)));
    return ops::along(reshape(result, ops::with_extent(convolution_.shape, axis, frames_ * hop_)), axis,
                      slice(0, count));
  }

 private:
  std::int64_t taps(std::size_t axis) const { return convolution_.kernel.shape()[axis]; }
  Tensor forward(const Tensor& x) const { return is_complex(x.dtype()) ? fftn(x, options_) : rfftn(x, options_); }

  const Convolution& convolution_;
  AxesOptions options_;
  /// The results of each frame, or 0 if the signal is transformed whole.
  std::int64_t hop_ = 0;
  std::int64_t frames_ = 1;
};

struct Limbs {
  int bits = 0;
  int count = 0;
};

/// The error of each result is below `|a| |b| eps (13 log2(n) + 3)` for the Euclidean norms of the two inputs
/// (Percival, "Rapid multiplication modulo the sum and difference of highly composite numbers", 2003). Limbs are as
/// wide as keeps that of a sum of such convolutions under a quarter.
std::optional<Limbs> limbs_for(const Convolution& convolution, const Spectra& spectra) {
  const DType dtype = convolution.signal.dtype();
  const auto length = static_cast<double>(spectra.length());
  double taps = 1;
  for (const Convolution::Axis& axis : convolution.axes)
    taps *= static_cast<double>(convolution.kernel.shape()[axis.number]);
  const int width = dtype == bool_ ? 1 : bit_width(dtype);
  for (int count = 1; count <= width; ++count) {
    const auto bits = static_cast<int>(ceil_div(width, count));
    if (count * std::ldexp(std::sqrt(length * taps), 2 * bits - 53) * (13 * std::log2(length) + 3) < 0.25)
      return Limbs{bits, static_cast<int>(ceil_div(width, bits))};
  }
  return std::nullopt;
}

/// The sums wrap around as the direct method's do, so the limbs of a signed integer are those of its bits.
Tensor convolve_integers(const Convolution& convolution, const Spectra& spectra) {
  const auto [bits, count] = limbs_for(convolution, spectra).value();
  std::vector<Tensor> signals;
  std::vector<Tensor> kernels;
  std::optional<Tensor> total;
  for (int limb = 0; limb < count; ++limb) {
    const auto limb_of = [&, width = bits](const Tensor& x) {
      return astype((astype(x, uint64) >> (limb * width)) & ((std::int64_t{1} << width) - 1), float64);
    };
    signals.push_back(spectra.of_signal(limb_of(convolution.signal)));
    kernels.push_back(spectra.of_kernel(limb_of(convolution.kernel)));
    Tensor product = signals[0] * kernels[limb];
    for (int other = 1; other <= limb; ++other) product = product + signals[other] * kernels[limb - other];
    const Tensor term = spectra.result_of(product, [](const Tensor& sums) { return astype(round(sums), int64); });
    total = total ? *total + (term << (limb * bits)) : term;
  }
  return astype(total.value(), convolution.signal.dtype());
}

}  // namespace

std::optional<double> cost_by_transforms(const Convolution& convolution) {
  const DType dtype = convolution.signal.dtype();
  const runtime::Context& context = core::context_of(convolution.signal);
  const Spectra spectra(convolution);
  std::optional<Limbs> limbs = Limbs{0, 1};
  if (!is_inexact(dtype))
    limbs = context.has_dtype(complex128) && !is_field(dtype) ? limbs_for(convolution, spectra) : std::nullopt;
  if (!limbs) return std::nullopt;

  // On 2 EPYC cores and on an H200, the methods take equally long at about these costs.
  const bool is_gpu = context.target().has_groups();
  const double per_point_and_level = is_gpu ? 0.35 : 0.7;
  const double per_call = is_gpu ? 5e7 : 1e6;
  const double points = spectra.points_of(convolution.signal.shape(), false) +
                        spectra.points_of(convolution.kernel.shape(), true) +
                        spectra.points_of(convolution.shape, false);
  const double work = per_point_and_level * points * std::log2(2 * spectra.length()) * part_count(dtype);
  return limbs->count * (work + per_call) * (is_inexact(dtype) ? 1 : 2);
}

std::optional<Tensor> convolve_by_transforms(const Convolution& convolution, bool keeps_quiet_parts) {
  const Spectra spectra(convolution);
  const DType dtype = convolution.signal.dtype();
  if (!is_inexact(dtype)) return convolve_integers(convolution, spectra);
  const std::optional<Safeguards> safeguards = safeguards_for(convolution, spectra.length(), keeps_quiet_parts);
  if (!safeguards) return std::nullopt;
  const Tensor product = spectra.of_signal(astype(convolution.signal, safeguards->dtype)) *
                         spectra.of_kernel(astype(convolution.kernel, safeguards->dtype));
  const Tensor result = spectra.result_of(
      product, [&](const Tensor& sums) { return astype(with_exact_values(convolution, sums), dtype); });
  return safeguards->has_silence ? with_exact_silence(convolution, result) : result;
}

}  // namespace tenure::fft
