// Rounding to a number of decimals.

#include <algorithm>
#include <cmath>
#include <limits>

#include "library/ops/support.hpp"
#include "tenure/creation.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"

namespace tenure {
namespace {

/// Exact, where a trip through `float64` would lose the digits of a large integer.
Tensor integers_to_tens(const Tensor& x, double digits) {
  if (digits > std::numeric_limits<std::uint64_t>::digits10) return zeros_like(x);
  const auto unit = static_cast<std::uint64_t>(std::pow(10.0, digits));
  const auto with_sign = [&](const Tensor& words) {
    return is_signed(x.dtype()) ? where(x < 0, -words, words) : words;
  };
  const Tensor size = with_sign(astype(x, uint64));
  const Tensor units = floor_divide(size, unit);
  const Tensor goes_up = size - units * unit + (units & 1) > unit / 2;
  return astype(with_sign((units + goes_up) * unit), x.dtype());
}

/// NumPy's method: scale, round and scale back. `x` has 32 bits or more.
Tensor floats_to_decimals(const Tensor& x, double decimals) {
  const double max_digits = std::floor(std::log10(finfo(x.dtype()).max));
  if (decimals < -max_digits) return where(isfinite(x), copysign(0, x), x);
  const double scale = std::pow(10.0, std::min(std::abs(decimals), max_digits));
  // Every float of this magnitude or more is an integer, so an element that scales to it needs no rounding.
  const double whole = 2 / finfo(x.dtype()).eps;
  const auto unless_whole = [&](const Tensor& scaled, const Tensor& rounded) {
    return where(abs(scaled) < whole, rounded, x);
  };
  const Tensor scaled = decimals < 0 ? x / scale : x * scale;
  if (decimals < 0) return unless_whole(scaled, round(scaled) * scale);
  if (decimals <= max_digits) return unless_whole(scaled, round(scaled) / scale);
  // Scale in two steps: for the tiniest numbers, a single factor would overflow.
  const double rest = std::pow(10.0, std::min(decimals - max_digits, max_digits));
  return unless_whole(scaled * rest, round(scaled * rest) / rest / scale);
}

}  // namespace

Tensor round(const Tensor& x, const RoundOptions& options) {
  const std::int64_t decimals = options.decimals;
  const DType dtype = x.dtype();
  if (decimals == 0 || is_field(dtype) || (decimals > 0 && !is_inexact(dtype))) return round(x);
  if (is_complex(dtype)) return complex_from_parts(round(real(x), options), round(imag(x), options));
  const auto digits = static_cast<double>(decimals);
  if (!is_float(dtype)) return integers_to_tens(x, -digits);
  return astype(floats_to_decimals(astype(x, compute_dtype(dtype)), digits), dtype);
}

Tensor rint(const Tensor& x) { return round(astype(x, ops::floating_dtype(x.dtype()))); }

}  // namespace tenure
