// Transforms spread a few roundings of the largest result over all results, where the direct method gives each only
// those of its own terms. This file keeps that from showing: it chooses a precision in which the quiet parts of a
// signal keep their digits, and restores the results that programs rely on to be exact.
#include <algorithm>
#include <cmath>

#include "library/fft/convolution.hpp"
#include "library/fft/methods.hpp"
#include "library/ops/update.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/reduction.hpp"

namespace tenure::fft {
namespace {

std::vector<std::int64_t> axis_numbers(const Convolution& convolution) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(convolution.axes.size());
  for (const Convolution::Axis& axis : convolution.axes) numbers.push_back(static_cast<std::int64_t>(axis.number));
  return numbers;
}

/// The largest magnitude in each block of the signal. A block is about as long as the kernel, but a long kernel gets
/// several.
Tensor block_peaks(const Convolution& convolution, Tensor magnitudes) {
  constexpr std::int64_t least = 16;
  for (const Convolution::Axis& axis : convolution.axes) {
    const std::int64_t extent = magnitudes.shape()[axis.number];
    const std::int64_t block =
        std::min({convolution.kernel.shape()[axis.number], std::max(least, extent / least), extent});
    const Tensor windows = sliding_window_view(magnitudes, {block}, {.axis = static_cast<std::int64_t>(axis.number)});
    magnitudes = max(ops::along(windows, axis.number, slice(0, std::nullopt, block)), {.axis = -1});
  }
  return magnitudes;
}

Tensor are_whole(const Tensor& x) { return all(round(x) == x); }

}  // namespace

std::optional<Safeguards> safeguards_for(const Convolution& convolution, std::int64_t length, bool keeps_quiet_parts) {
  const Tensor signal = ops::as_computed(convolution.signal);
  const runtime::Context& context = core::context_of(signal);
  if (!context.properties().holds_values) return Safeguards{signal.dtype()};
  const Tensor peaks = max(abs(signal), {.axis = axis_numbers(convolution), .keepdims = true});
  const Tensor blocks = block_peaks(convolution, abs(signal));
  const std::vector<Tensor> measures = {max(peaks), max(abs(ops::as_computed(convolution.kernel))),
                                        max(where(blocks > 0, peaks / blocks, 1)), min(blocks)};
  const Tensor together = stack(measures);
  std::vector<double> found;
  if (together.dtype() == float64) found = together.to_vector<double>();
  if (together.dtype() == float32) std::ranges::copy(together.to_vector<float>(), std::back_inserter(found));

  // No value on the way to a result is larger. It is NaN if an element is.
  const double bound = std::max(found[0], 1.0) * std::max(found[1], 1.0) * 4 * std::pow(static_cast<double>(length), 3);
  const double range = keeps_quiet_parts ? found[2] : 1;
  for (const DType dtype : {signal.dtype(), is_complex(signal.dtype()) ? complex128 : float64}) {
    // The quietest block keeps at least half of its digits.
    const bool is_precise = range * finfo(dtype).eps <= std::sqrt(finfo(signal.dtype()).eps);
    if (context.has_dtype(dtype) && bound < finfo(dtype).max && is_precise) return Safeguards{dtype, found[3] == 0};
  }
  return std::nullopt;
}

Tensor with_exact_values(const Convolution& convolution, const Tensor& sums) {
  const auto& [signal, kernel, axes, shape] = convolution;
  const Tensor rounded = where(are_whole(signal) & are_whole(kernel), round(sums), sums);
  // A moving average of squares often goes on to a square root.
  return is_complex(sums.dtype()) ? rounded : where(all(signal >= 0) & all(kernel >= 0), maximum(rounded, 0), rounded);
}

Tensor with_exact_silence(const Convolution& convolution, const Tensor& result) {
  Tensor has_terms = convolution.signal != 0;
  for (const auto& [axis, start, count] : convolution.axes) {
    const std::int64_t extent = has_terms.shape()[axis];
    const Tensor before = cumulative_sum(has_terms, {.axis = static_cast<std::int64_t>(axis), .include_initial = true});
    const auto counted_to = [&, along = axis, size = count](std::int64_t first) {
      return ops::take_unchecked(before, clip(ops::count_up(size, result) + first, {.min = 0, .max = extent}), along);
    };
    has_terms = counted_to(start + 1) != counted_to(start + 1 - convolution.kernel.shape()[axis]);
  }
  return where(has_terms, result, 0);
}

}  // namespace tenure::fft
