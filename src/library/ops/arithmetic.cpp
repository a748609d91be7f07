#include <cmath>
#include <limits>

#include "base/constants.hpp"
#include "base/error.hpp"
#include "library/ops/field.hpp"
#include "library/ops/operands.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"

namespace tenure {

using core::promote;
using ir::Op;
using ops::apply_rule;
using ops::binary;
using ops::unary;

namespace {

/// The highest exponent of an integer or a field element that is expanded into multiplications.
constexpr int max_integer_chain = 16;

/// NumPy has these operations for no bool, and takes the smallest integer in its place.
DType without_bool(DType dtype) { return dtype == bool_ ? int8 : dtype; }

Tensor power_by_squaring(Tensor base, std::int64_t exponent) {
  std::optional<Tensor> result;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = result ? *result * base : base;
    if (exponent > 1) base = base * base;
  }
  return result ? *result : ones_like(base);
}

/// Expands the common constant exponents into multiplications, a reciprocal or a square root. Floats stop at 4, since
/// longer chains of products would lose too many digits.
std::optional<Tensor> simple_power(const Tensor& base, double exponent) {
  // Each product of narrow floats would be rounded.
  if (is_narrow_float(base.dtype())) {
    const std::optional<Tensor> wide = simple_power(astype(base, float32), exponent);
    return wide ? std::optional(astype(*wide, base.dtype())) : std::nullopt;
  }
  const double largest = is_inexact(base.dtype()) ? 4 : max_integer_chain;
  if (exponent >= 0 && exponent <= largest && exponent == std::floor(exponent)) {
    return power_by_squaring(base, static_cast<std::int64_t>(exponent));
  }
  if (exponent == -1) return 1 / base;
  if (std::abs(exponent) != 0.5) return std::nullopt;
  if (is_complex(base.dtype())) return exponent > 0 ? sqrt(base) : 1 / sqrt(base);
  // Unlike a square root, a power of minus zero or minus infinity is positive.
  const Tensor root = where(base == -infinity, infinity, abs(sqrt(base)));
  return exponent > 0 ? root : 1 / root;
}

Tensor complex_sign(const Tensor& z) {
  // Scaled so that the modulus neither overflows nor is subnormal. Beside an infinite part, a finite one counts as 0.
  const Tensor larger = maximum(abs(real(z)), abs(imag(z)));
  const auto scaled = [&](const Tensor& part) {
    return where(isinf(larger) & (abs(real(z)) != abs(imag(z))) & isinf(part), sign(part), part / larger);
  };
  const Tensor x = scaled(real(z));
  const Tensor y = scaled(imag(z));
  const Tensor modulus = sqrt(x * x + y * y);
  return where(larger == 0, 0, complex_from_parts(x / modulus, y / modulus));
}

/// Inverts the divisor before it is broadcast or converted to the extension field, since the inversion is nearly all of
/// the cost.
Tensor field_quotient(const Operand& a, const Operand& b, DType dtype) {
  const Tensor& beside = ops::tensor_among("divide", a, b);
  const DType own = b.tensor() != nullptr && is_field(b.tensor()->dtype()) ? b.tensor()->dtype() : part_dtype(dtype);
  if (b.tensor() != nullptr) ops::promoted("divide", *b.tensor(), dtype);
  const Tensor inverse = unary("divide", Op::FieldInverse, ops::as_tensor("divide", b, own, beside), own);
  if (ops::is_one(a) && own == dtype) return inverse;
  return binary("divide", Op::Mul, a, inverse, dtype);
}

/// One side of `clip`. A bound beyond that end of an integer dtype's range has no effect.
Tensor bounded(Op op, const Tensor& x, const Operand& bound) {
  const DType dtype = promote(x, bound);
  const Scalar* number = bound.scalar();
  if (number != nullptr && !core::fits(*number, dtype) && (core::to_double(*number) < 0) == (op == Op::Maximum)) {
    return astype(x, dtype);
  }
  return binary("clip", op, x, bound, dtype);
}

}  // namespace

Tensor add(const Operand& a, const Operand& b) { return apply_rule("add", a, b); }
Tensor subtract(const Operand& a, const Operand& b) { return apply_rule("subtract", a, b); }
Tensor multiply(const Operand& a, const Operand& b) { return apply_rule("multiply", a, b); }

Tensor divide(const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  return is_field(dtype) ? field_quotient(a, b, dtype) : apply_rule("divide", a, b);
}

Tensor floor_divide(const Operand& a, const Operand& b) { return apply_rule("floor_divide", a, b); }
Tensor remainder(const Operand& a, const Operand& b) { return apply_rule("remainder", a, b); }

Tensor pow(const Operand& a, const Operand& b) {
  if (a.tensor() != nullptr && is_field(a.tensor()->dtype())) {
    const auto* count = b.scalar() != nullptr ? std::get_if<std::int64_t>(&b.scalar()->value()) : nullptr;
    if (count != nullptr && *count >= 0 && *count <= max_integer_chain) return power_by_squaring(*a.tensor(), *count);
    return ops::field_power(*a.tensor(), b);
  }
  const DType dtype = ops::dtype_for("pow", a, b);
  if (a.tensor() != nullptr && b.scalar() != nullptr && core::imaginary_part(*b.scalar()) == 0) {
    const double exponent = core::to_double(*b.scalar());
    if (exponent < 0 && !is_inexact(dtype)) {
      fail<ValueError>("pow: an integer to a negative power is no integer: {} ** {}", dtype_name(dtype), exponent);
    }
    if (std::optional<Tensor> result = simple_power(astype(*a.tensor(), dtype), exponent))
      return core::snapshot_if_shared(*result);
  }
  return apply_rule("pow", a, b);
}

Tensor minimum(const Operand& a, const Operand& b) { return apply_rule("minimum", a, b); }
Tensor maximum(const Operand& a, const Operand& b) { return apply_rule("maximum", a, b); }

Tensor clip(const Tensor& x, const ClipOptions& options) {
  const Tensor raised = options.min ? bounded(Op::Maximum, x, *options.min) : x;
  return core::snapshot_if_shared(options.max ? bounded(Op::Minimum, raised, *options.max) : raised);
}

Tensor negative(const Tensor& x) { return apply_rule("negative", x); }

Tensor positive(const Tensor& x) {
  if (x.dtype() == bool_) fail<TypeError>("positive: not defined for bool");
  return core::snapshot_if_shared(x);
}

Tensor abs(const Tensor& x) {
  ops::refuse_field("abs", x);
  if (is_complex(x.dtype()))
    return core::elementwise(Op::Modulus, part_dtype(x.dtype()), x.shape(), {core::node_of(x)});
  return is_float(x.dtype()) || is_signed(x.dtype()) ? unary("abs", Op::Abs, x, x.dtype())
                                                     : core::snapshot_if_shared(x);
}
Tensor square(const Tensor& x) { return binary("square", Op::Mul, x, x, without_bool(x.dtype())); }

Tensor sign(const Tensor& x) {
  ops::refuse_field("sign", x);
  if (x.dtype() == bool_) fail<TypeError>("sign: not defined for bool");
  if (is_complex(x.dtype())) return complex_sign(x);
  const Tensor unit = astype(x > 0, x.dtype()) - astype(x < 0, x.dtype());
  return is_float(x.dtype()) ? where(isnan(x), x, unit) : unit;
}

Tensor reciprocal(const Tensor& x) {
  if (is_inexact(x.dtype()) || is_field(x.dtype())) return 1 / x;
  const Tensor integers = astype(x, without_bool(x.dtype()));
  return where(abs(integers) == 1, integers, 0);
}

Tensor floor(const Tensor& x) { return apply_rule("floor", x); }
Tensor ceil(const Tensor& x) { return apply_rule("ceil", x); }
Tensor trunc(const Tensor& x) { return apply_rule("trunc", x); }
Tensor round(const Tensor& x) { return apply_rule("round", x.dtype() == bool_ ? astype(x, float16) : x); }

Tensor astype(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const bool has_field = is_field(x.dtype()) || is_field(dtype);
  if (!can_convert(x.dtype(), dtype)) {
    const char* advice = is_extension(x.dtype()) ? "take its coefficients first"
                         : has_field             ? "go by way of integers"
                                                 : "take its real part or its abs first";
    fail<TypeError>("astype: {} cannot become {}; {}", dtype_name(x.dtype()), dtype_name(dtype), advice);
  }
  return has_field ? ops::convert_field(x, dtype) : core::elementwise(Op::Cast, dtype, x.shape(), {core::node_of(x)});
}

}  // namespace tenure
