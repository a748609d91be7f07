// Bluestein's method. Since `2 j k = j^2 + k^2 - (k - j)^2`, a transform of any length is a convolution with the chirp
// `w^(k^2 / 2)`, between two products with it. The convolution is two transforms of a length that is quick.
#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "compiler/schedules/fft/butterfly.hpp"
#include "library/fft/methods.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/fft.hpp"

namespace tenure::fft {
namespace {

/// The transform of every `step`th element from `first` on, in the host's widest precision. `roots` has the whole
/// length's.
std::vector<Wide> wide_dft(const std::vector<Wide>& x, const std::vector<Wide>& roots, std::size_t first,
                           std::size_t step) {
  const std::size_t n = x.size() / step;
  if (n == 1) return {x[first]};
  std::size_t radix = 2;
  while (n % radix != 0) ++radix;
  std::vector<Wide> result(n);
  for (std::size_t q = 0; q < radix; ++q) {
    const std::vector<Wide> part = wide_dft(x, roots, first + q * step, step * radix);
    for (std::size_t k = 0; k < n; ++k)
      result[k] += q == 0 ? part[k % part.size()] : part[k % part.size()] * roots[q * k % n * step];
  }
  return result;
}

/// The spectrum of the conjugate chirp over `length` points, which starts again backwards from the end after `count`.
Tensor filter_for(const Home& home, const Roots& chirp, std::int64_t count, std::int64_t length) {
  KeyBuilder key;
  key.add(std::string_view("chirp's spectrum"), chirp.count, chirp.order, chirp.square, count, length);
  return remembered(home, key, [&] {
    if (length > max_host_entries) {
      const Tensor k = core::iota({length}, home.context);
      const Tensor distances = where(k < count, k, length - k);
      const Tensor taps = ops::take_unchecked(table_of(home, chirp), minimum(distances, chirp.count - 1), 0);
      return plain_dft(where(distances < chirp.count, conj(taps), 0),
                       {.length = length, .scale = 1 / static_cast<double>(length)});
    }
    const std::vector<Wide> entries = chirp.on_host();
    std::vector<Wide> taps(length);
    for (std::int64_t k = 0; k < length; ++k) {
      const std::int64_t distance = k < count ? k : length - k;
      if (distance < chirp.count) taps[k] = std::conj(entries[distance]) / static_cast<long double>(length);
    }
    return uploaded(home, wide_dft(taps, Roots{length, length, 0, 1}.on_host(), 0, 1));
  });
}

}  // namespace

Tensor bluestein(const Tensor& x, const Dft& dft, std::int64_t count) {
  const std::size_t axis = dft.axis;
  const std::int64_t given = x.shape()[axis];
  const Home home = home_of(x);
  // The chirp is even, so if the filter reaches equally far in both directions, its two ends can share a point.
  const std::int64_t length = next_fast_len(given + count - (given == count ? 2 : 1));
  const Roots chirp{std::max(given, count), 2 * dft.length, dft.is_inverse ? -1 : 1};
  const Tensor factors = table_of(home, chirp);
  const auto times_chirp = [&](const Tensor& y) {
    return y * aligned_with(ops::along(factors, 0, slice(0, y.shape()[axis])), y, axis);
  };
  const Tensor filter = aligned_with(filter_for(home, chirp, count, length), x, axis);
  const Tensor filtered = plain_dft(times_chirp(x), {length, axis, false, 1, dft.lines}) * filter;
  return times_chirp(
      ops::along(plain_dft(filtered, {length, axis, true, dft.scale, dft.lines}), axis, slice(0, count)));
}

std::int64_t next_fast_len(std::int64_t target) {
  if (target < 0 || target > std::int64_t{1} << 60)
    fail<ValueError>("next_fast_len: the target is out of range: {}", target);
  // A power of two times one small odd radix takes no more passes than the next power of two.
  auto best = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(target)));
  for (const std::int64_t odd : {3, 5, 7, 9}) {
    const auto power = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(ceil_div(target, odd))));
    best = std::min(best, odd * power);
  }
  return best;
}

}  // namespace tenure::fft
