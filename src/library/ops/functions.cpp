// The elementwise functions that compute in a floating dtype, whatever their operands have.
#include "base/dtype.hpp"
#include "base/error.hpp"
#include "library/ops/operands.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"

namespace tenure {

using ir::Op;

namespace {

/// As in NumPy, each tensor finds its own floating dtype: `int16` and `uint16` give `float32`, not that of `int32`.
DType floating_dtype(const Operand& a, const Operand& b) {
  if (a.tensor() == nullptr || b.tensor() == nullptr) return ops::floating_dtype(ops::promote(a, b));
  return result_type(ops::floating_dtype(a.tensor()->dtype()), ops::floating_dtype(b.tensor()->dtype()));
}

Tensor function(std::string_view name, Op op, const Tensor& x) {
  return ops::unary(name, op, x, ops::floating_dtype(x.dtype()));
}

Tensor function(std::string_view name, Op op, const Operand& a, const Operand& b) {
  return ops::binary(name, op, a, b, floating_dtype(a, b));
}

Tensor part(Op op, const Tensor& x) {
  return ops::elementwise(op, part_dtype(x.dtype()), x.shape(), {ops::node_of(x)});
}

}  // namespace

Tensor real(const Tensor& x) { return is_complex(x.dtype()) ? part(Op::Real, x) : x; }
Tensor imag(const Tensor& x) { return is_complex(x.dtype()) ? part(Op::Imag, x) : zeros_like(x); }
Tensor conj(const Tensor& x) { return is_complex(x.dtype()) ? complex_from_parts(real(x), -imag(x)) : x; }

Tensor complex_from_parts(const Operand& real, const Operand& imag) {
  constexpr std::string_view name = "complex_from_parts";
  const Tensor& beside = ops::tensor_among(name, real, imag);
  const DType dtype = result_type(ops::promote(real, imag), float32);
  if (is_complex(dtype)) fail<TypeError>("{}: the parts must be real, not {}", name, dtype_name(dtype));
  const Tensor first = ops::as_tensor(name, real, dtype, beside);
  const Tensor second = ops::as_tensor(name, imag, dtype, beside);
  return ops::elementwise(Op::Complex, result_type(dtype, complex64),
                          broadcast_shapes(name, first.shape(), second.shape()),
                          {ops::node_of(first), ops::node_of(second)});
}

Tensor signbit(const Tensor& x) {
  ops::refuse_field("signbit", x);
  if (is_complex(x.dtype())) fail<TypeError>("signbit: not defined for {}", dtype_name(x.dtype()));
  return (is_float(x.dtype()) ? copysign(1, x) : x) < 0;
}
Tensor copysign(const Operand& a, const Operand& b) { return function("copysign", Op::CopySign, a, b); }
Tensor nextafter(const Operand& a, const Operand& b) { return function("nextafter", Op::NextAfter, a, b); }

Tensor sqrt(const Tensor& x) { return function("sqrt", Op::Sqrt, x); }

Tensor rsqrt(const Tensor& x) {
  ops::refuse_field("rsqrt", x);
  const DType dtype = ops::floating_dtype(x.dtype());
  return astype(1 / sqrt(astype(x, computed_as(dtype))), dtype);
}

Tensor hypot(const Operand& a, const Operand& b) { return function("hypot", Op::Hypot, a, b); }

Tensor exp(const Tensor& x) { return function("exp", Op::Exp, x); }
Tensor expm1(const Tensor& x) { return function("expm1", Op::Expm1, x); }
Tensor log(const Tensor& x) { return function("log", Op::Log, x); }
Tensor log1p(const Tensor& x) { return function("log1p", Op::Log1p, x); }
Tensor log2(const Tensor& x) { return function("log2", Op::Log2, x); }
Tensor log10(const Tensor& x) { return function("log10", Op::Log10, x); }

Tensor logaddexp(const Operand& a, const Operand& b) { return function("logaddexp", Op::LogAddExp, a, b); }

Tensor sin(const Tensor& x) { return function("sin", Op::Sin, x); }
Tensor cos(const Tensor& x) { return function("cos", Op::Cos, x); }
Tensor tan(const Tensor& x) { return function("tan", Op::Tan, x); }
Tensor asin(const Tensor& x) { return function("asin", Op::Asin, x); }
Tensor acos(const Tensor& x) { return function("acos", Op::Acos, x); }
Tensor atan(const Tensor& x) { return function("atan", Op::Atan, x); }
Tensor atan2(const Operand& y, const Operand& x) { return function("atan2", Op::Atan2, y, x); }

Tensor sinh(const Tensor& x) { return function("sinh", Op::Sinh, x); }
Tensor cosh(const Tensor& x) { return function("cosh", Op::Cosh, x); }
Tensor tanh(const Tensor& x) { return function("tanh", Op::Tanh, x); }
Tensor asinh(const Tensor& x) { return function("asinh", Op::Asinh, x); }
Tensor acosh(const Tensor& x) { return function("acosh", Op::Acosh, x); }
Tensor atanh(const Tensor& x) { return function("atanh", Op::Atanh, x); }

Tensor erf(const Tensor& x) { return function("erf", Op::Erf, x); }
Tensor erfc(const Tensor& x) { return function("erfc", Op::Erfc, x); }

}  // namespace tenure
