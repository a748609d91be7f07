#include "loss.hpp"

#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/reduction.hpp"

namespace tenure::cli {
namespace {

bool is_inexact(DType dtype) { return kind_of(dtype) == DTypeKind::Float || kind_of(dtype) == DTypeKind::Complex; }

/// Neither dtype holds all the values of the other, so they are compared in both.
Tensor differ_exactly(const Tensor& integers, const Tensor& floats) {
  const Tensor wide = astype(floats, float64);
  // The largest 64-bit integers round up to this, and a cast saturates it back to them.
  const double past_largest = static_cast<double>(iinfo(integers.dtype()).max) + 1;
  return (astype(integers, float64) != wide) | (astype(wide, integers.dtype()) != integers) | (wide >= past_largest);
}

Tensor is_lost(const Tensor& old, const Tensor& now) {
  if (now.dtype() == bool_) return astype(now, old.dtype()) != old;
  // A float without infinities overflows to NaN.
  if (is_inexact(old.dtype()) && is_inexact(now.dtype()))
    return (isinf(now) & ~isinf(old)) | (isnan(now) & ~isnan(old));
  if (is_inexact(old.dtype())) return differ_exactly(now, old);
  return is_inexact(now.dtype()) ? differ_exactly(old, real(now)) : now != old;
}

}  // namespace

std::optional<Loss> find_loss(const Tensor& old, const Tensor& now) {
  if (old.dtype() == now.dtype() || old.dtype() == bool_ || old.size() == 0) return std::nullopt;
  const auto count = sum(is_lost(old, now)).item<std::int64_t>();
  if (count == 0) return std::nullopt;
  if (is_inexact(old.dtype()) && !is_inexact(now.dtype())) {
    const auto fractions = sum(isfinite(old) & (trunc(old) != old)).item<std::int64_t>();
    if (fractions > 0) return Loss{fractions, true};
  }
  return Loss{count, false};
}

}  // namespace tenure::cli
