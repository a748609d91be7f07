// Elementwise functions that are short formulas of others.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/support.hpp"
#include "tenure/creation.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/mathematics.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

/// Both operands in the real floating dtype that a function such as `hypot` gives.
std::pair<Tensor, Tensor> real_float_pair(std::string_view name, const Operand& a, const Operand& b) {
  auto pair = ops::promoted_pair(name, a, b, ops::dtype_for("hypot", a, b));
  ops::refuse_unordered(name, pair.first);
  return pair;
}

Tensor times_constant(std::string_view name, const Tensor& x, double factor) {
  ops::refuse_unordered(name, x);
  const DType dtype = ops::floating_dtype(x.dtype());
  return astype(astype(x, compute_dtype(dtype)) * factor, dtype);
}

Tensor unless_nan(std::string_view name, Tensor (*pick)(const Operand&, const Operand&), const Operand& a,
                  const Operand& b) {
  const auto [x, y] = ops::promoted_pair(name, a, b);
  ops::refuse_unordered(name, x);
  return is_float(x.dtype()) ? where(isnan(y), x, where(isnan(x), y, pick(x, y))) : pick(x, y);
}

}  // namespace

std::pair<Tensor, Tensor> divmod(const Operand& a, const Operand& b) { return {floor_divide(a, b), remainder(a, b)}; }

Tensor fmod(const Operand& a, const Operand& b) {
  const auto [x, y] = ops::promoted_pair("fmod", a, b, ops::dtype_for("remainder", a, b));
  ops::refuse_unordered("fmod", x);
  if (is_float(x.dtype())) return ops::binary("fmod", ir::Op::Fmod, x, y, x.dtype());
  const Tensor rest = remainder(x, y);
  return where((rest != 0) & ((x < 0) != (y < 0)), rest - y, rest);
}

Tensor float_power(const Operand& a, const Operand& b) {
  const auto [x, y] = ops::promoted_pair("float_power", a, b, result_type(core::promote(a, b), float64));
  return b.scalar() != nullptr ? pow(x, b) : pow(x, y);
}

Tensor fmin(const Operand& a, const Operand& b) { return unless_nan("fmin", minimum, a, b); }
Tensor fmax(const Operand& a, const Operand& b) { return unless_nan("fmax", maximum, a, b); }

Tensor heaviside(const Operand& x, const Operand& at_zero) {
  const auto [value, middle] = real_float_pair("heaviside", x, at_zero);
  return where(value == 0, middle, where(isnan(value), value, value > 0));
}

Tensor logaddexp2(const Operand& a, const Operand& b) {
  const auto [first, second] = real_float_pair("logaddexp2", a, b);
  const Tensor x = ops::as_computed(first);
  const Tensor y = ops::as_computed(second);
  return astype(where(x == y, x + 1, maximum(x, y) + log1p(exp2(-abs(x - y))) * std::numbers::log2e), first.dtype());
}

Tensor sinc(const Tensor& x) {
  const Tensor given = ops::as_inexact("sinc", x);
  const Tensor radians = ops::as_computed(given) * std::numbers::pi;
  return astype(where(radians == 0, 1, sin(radians) / radians), given.dtype());
}

Tensor i0(const Tensor& x) {
  ops::refuse_unordered("i0", x);
  const Tensor given = ops::as_inexact("i0", x);
  const Tensor size = abs(ops::as_computed(given));
  // At this size, the power series and the asymptotic one both reach the precision of `float64` with these terms.
  constexpr double crossover = 20;
  constexpr int power_terms = 36;
  constexpr int asymptotic_terms = 24;
  const Tensor quarter_square = size * size / 4;
  Tensor small = ones_like(size);
  for (int k = power_terms; k > 0; --k) small = 1 + small * quarter_square * (1.0 / (k * k));
  const Tensor inverse = 1 / size;
  Tensor series = ones_like(size);
  for (int k = asymptotic_terms; k > 0; --k) series = 1 + series * inverse * ((2 * k - 1) * (2 * k - 1) / (8.0 * k));
  const Tensor root = exp(size / 2);
  const Tensor large = root * (series / sqrt(2 * std::numbers::pi * size)) * root;
  return astype(where(size <= crossover, small, where(isinf(root), root, large)), given.dtype());
}

Tensor deg2rad(const Tensor& x) { return times_constant("deg2rad", x, std::numbers::pi / 180); }
Tensor rad2deg(const Tensor& x) { return times_constant("rad2deg", x, 180 / std::numbers::pi); }

Tensor angle(const Tensor& z, const AngleOptions& options) {
  const Tensor radians = is_complex(z.dtype()) ? atan2(imag(z), real(z)) : atan2(0, z);
  return options.deg ? rad2deg(radians) : radians;
}

Tensor isreal(const Tensor& x) { return imag(x) == 0; }
Tensor iscomplex(const Tensor& x) { return imag(x) != 0; }

Tensor real_if_close(const Tensor& x, const RealIfCloseOptions& options) {
  if (!is_complex(x.dtype())) return x;
  const double tolerance = options.tol > 1 ? options.tol * finfo(x.dtype()).eps : options.tol;
  return all(abs(imag(x)) < tolerance).item<bool>() ? real(x) : x;
}

bool array_equiv(const Tensor& a, const Tensor& b) {
  for (std::size_t back = 1; back <= std::min(a.shape().size(), b.shape().size()); ++back) {
    const std::int64_t left = *(a.shape().end() - back);
    const std::int64_t right = *(b.shape().end() - back);
    if (left != right && left != 1 && right != 1) return false;
  }
  return all(a == b).item<bool>();
}

DType common_type(std::span<const DType> dtypes) {
  std::optional<DType> common;
  for (const DType dtype : dtypes) {
    if (dtype == bool_ || is_field(dtype)) fail<TypeError>("common_type: not defined for {}", dtype_name(dtype));
    const DType own = is_inexact(dtype) ? dtype : float64;
    common = result_type(common.value_or(own), own);
  }
  return common.value_or(float16);
}

DType min_scalar_type(const Scalar& number) {
  const DType own = core::natural_dtype(number);
  if (own == bool_) return own;
  const double size = std::max(std::abs(core::to_double(number)), std::abs(core::imaginary_part(number)));
  const auto holds = [&](DType dtype) {
    return is_integer(dtype) ? core::fits(number, dtype) : size <= finfo(dtype).max || !std::isfinite(size);
  };
  const std::vector<DType> narrower = own == complex128 ? std::vector{complex64}
                                      : own == float64  ? std::vector{float16, float32}
                                                       : std::vector{uint8, uint16, uint32, uint64, int8, int16, int32};
  const auto found = std::ranges::find_if(narrower, holds);
  return found != narrower.end() ? *found : own;
}

}  // namespace tenure
