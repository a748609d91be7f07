// Functions of the exponents and mantissas of floats, and of their special values.

#include <cmath>
#include <numbers>

#include "base/constants.hpp"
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

/// The fields of a `float32` or a `float64`.
struct FloatFields {
  explicit FloatFields(DType dtype)
      : dtype(dtype),
        bits(signed_like(dtype)),
        fraction_bits(float_layout(dtype).fraction_bits),
        bias((std::int64_t{1} << (float_layout(dtype).exponent_bits - 1)) - 1) {}

  /// For the exponent of a normal number.
  Tensor power_of_two(const Tensor& exponent) const {
    return ops::reinterpreted((astype(exponent, bits) + bias) << fraction_bits, dtype);
  }

  DType dtype;
  DType bits;
  int fraction_bits;
  std::int64_t bias;
};

Tensor as_real_float(std::string_view name, const Tensor& x) {
  ops::refuse_unordered(name, x);
  return astype(x, ops::floating_dtype(x.dtype()));
}

}  // namespace

std::pair<Tensor, Tensor> frexp(const Tensor& x) {
  const Tensor given = as_real_float("frexp", x);
  const Tensor value = ops::as_computed(given);
  const FloatFields format(value.dtype());
  const Tensor is_subnormal = abs(value) < finfo(format.dtype).smallest_normal;
  const Tensor bits =
      ops::reinterpreted(where(is_subnormal, value * std::ldexp(1.0, format.fraction_bits), value), format.bits);
  const Tensor exponent = ((bits >> format.fraction_bits) & (2 * format.bias + 1)) - (format.bias - 1);
  const Tensor mantissa = ops::reinterpreted(bits - (exponent << format.fraction_bits), format.dtype);
  const Tensor is_ordinary = isfinite(value) & (value != 0);
  return {astype(where(is_ordinary, mantissa, value), given.dtype()),
          astype(where(is_ordinary, where(is_subnormal, exponent - format.fraction_bits, exponent), 0), int32)};
}

Tensor ldexp(const Operand& x, const Operand& exponent) {
  constexpr std::string_view name = "ldexp";
  const Tensor& beside = ops::tensor_among(name, x, exponent);
  const Tensor given =
      as_real_float(name, x.tensor() != nullptr ? *x.tensor() : ops::as_tensor(name, x, float64, beside));
  const Tensor shift =
      exponent.tensor() != nullptr ? *exponent.tensor() : asarray(exponent, {.device = beside.device()});
  if (!is_integer(shift.dtype()) && shift.dtype() != bool_)
    fail<TypeError>("{}: the exponent must be an integer, not {}", name, dtype_name(shift.dtype()));
  broadcast_shapes(name, given.shape(), shift.shape());
  const auto [mantissa, own] = frexp(ops::as_computed(given));
  const FloatFields format(mantissa.dtype());
  // Beyond this the result is zero or infinite. Within it, the first of two equal steps is exact.
  const std::int64_t reach = format.bias + format.fraction_bits + 2;
  const Tensor total = clip(own + astype(clip(shift, {-2 * reach, 2 * reach}), int32), {-reach, reach});
  const Tensor half = total >> 1;
  return astype(mantissa * format.power_of_two(half) * format.power_of_two(total - half), given.dtype());
}

Tensor exp2(const Tensor& x) {
  ops::refuse_field("exp2", x);
  if (is_complex(x.dtype())) return pow(2, x);
  const DType dtype = ops::floating_dtype(x.dtype());
  const Tensor value = astype(x, compute_dtype(dtype));
  const FloatFields format(value.dtype());
  const std::int64_t reach = format.bias + format.fraction_bits + 2;
  const Tensor bounded = clip(value, {-reach, reach});
  const Tensor whole = round(bounded);
  const Tensor exponent = astype(whole, int32);
  const Tensor half = exponent >> 1;
  return astype(
      exp((bounded - whole) * std::numbers::ln2) * format.power_of_two(half) * format.power_of_two(exponent - half),
      dtype);
}

Tensor cbrt(const Tensor& x) {
  const Tensor given = as_real_float("cbrt", x);
  const Tensor value = ops::as_computed(given);
  const FloatFields format(value.dtype());
  const Tensor size = abs(value);
  // With half of its digits, the guess has an exact square. One step of Halley's method then triples them.
  const std::int64_t unit = std::int64_t{1} << (format.fraction_bits / 2 + 1);
  const Tensor rough = ops::reinterpreted(pow(size, 1.0 / 3), format.bits);
  const Tensor guess = ops::reinterpreted((rough + unit / 2) & -unit, format.dtype);
  const Tensor other = size / (guess * guess);
  const Tensor root = guess + guess * ((other - guess) / (guess + guess + other));
  return astype(where(isfinite(value) & (value != 0), copysign(root, value), value), given.dtype());
}

std::pair<Tensor, Tensor> modf(const Tensor& x) {
  const Tensor value = as_real_float("modf", x);
  const Tensor whole = trunc(value);
  return {copysign(where(isinf(value), 0, value - whole), value), whole};
}

Tensor spacing(const Tensor& x) {
  const Tensor value = as_real_float("spacing", x);
  const double farthest = float_value(value.dtype(), highest_bits(value.dtype()));
  return nextafter(value, where(value < 0, -farthest, full_like(value, farthest))) - value;
}

Tensor fabs(const Tensor& x) { return abs(as_real_float("fabs", x)); }
Tensor isposinf(const Tensor& x) { return as_real_float("isposinf", x) == infinity; }
Tensor isneginf(const Tensor& x) { return as_real_float("isneginf", x) == -infinity; }

Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options) {
  if (is_complex(x.dtype())) return complex_from_parts(nan_to_num(real(x), options), nan_to_num(imag(x), options));
  if (!is_float(x.dtype())) return core::snapshot_if_shared(x);
  const double largest = finfo(x.dtype()).max;
  return where(isnan(x), options.nan,
               where(x == infinity, options.posinf.value_or(largest),
                     where(x == -infinity, options.neginf.value_or(-largest), x)));
}

Tensor asarray_chkfinite(const Tensor& x) {
  if (is_inexact(x.dtype()) && !all(isfinite(x)).item<bool>())
    fail<ValueError>("asarray_chkfinite: the tensor must not contain infs or NaNs");
  return x;
}

}  // namespace tenure
