// The elementwise functions that compute in a floating dtype, whatever their operands have.
#include "base/dtype.hpp"
#include "base/error.hpp"
#include "library/ops/operands.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"

namespace tenure {

using ir::Op;
using ops::apply_rule;

namespace {

Tensor part(Op op, const Tensor& x) {
  return core::elementwise(op, part_dtype(x.dtype()), x.shape(), {core::node_of(x)});
}

}  // namespace

Tensor real(const Tensor& x) { return is_complex(x.dtype()) ? part(Op::Real, x) : x; }
Tensor imag(const Tensor& x) { return is_complex(x.dtype()) ? part(Op::Imag, x) : zeros_like(x); }
Tensor conj(const Tensor& x) {
  return is_complex(x.dtype()) ? complex_from_parts(real(x), -imag(x)) : core::snapshot_if_shared(x);
}

Tensor complex_from_parts(const Operand& real, const Operand& imag) {
  constexpr std::string_view name = "complex_from_parts";
  const Tensor& beside = ops::tensor_among(name, real, imag);
  const DType dtype = result_type(core::promote(real, imag), float32);
  if (is_complex(dtype)) fail<TypeError>("{}: the parts must be real, not {}", name, dtype_name(dtype));
  const Tensor first = ops::as_tensor(name, real, dtype, beside);
  const Tensor second = ops::as_tensor(name, imag, dtype, beside);
  return core::elementwise(Op::Complex, result_type(dtype, complex64),
                           broadcast_shapes(name, first.shape(), second.shape()),
                           {core::node_of(first), core::node_of(second)});
}

Tensor signbit(const Tensor& x) {
  ops::refuse_field("signbit", x);
  if (is_complex(x.dtype())) fail<TypeError>("signbit: not defined for {}", dtype_name(x.dtype()));
  return (is_float(x.dtype()) ? copysign(1, x) : x) < 0;
}
Tensor copysign(const Operand& a, const Operand& b) { return apply_rule("copysign", a, b); }
Tensor nextafter(const Operand& a, const Operand& b) { return apply_rule("nextafter", a, b); }

Tensor sqrt(const Tensor& x) { return apply_rule("sqrt", x); }

Tensor rsqrt(const Tensor& x) {
  ops::refuse_field("rsqrt", x);
  const DType dtype = ops::floating_dtype(x.dtype());
  return astype(1 / sqrt(astype(x, compute_dtype(dtype))), dtype);
}

Tensor hypot(const Operand& a, const Operand& b) { return apply_rule("hypot", a, b); }

Tensor exp(const Tensor& x) { return apply_rule("exp", x); }
Tensor expm1(const Tensor& x) { return apply_rule("expm1", x); }
Tensor log(const Tensor& x) { return apply_rule("log", x); }
Tensor log1p(const Tensor& x) { return apply_rule("log1p", x); }
Tensor log2(const Tensor& x) { return apply_rule("log2", x); }
Tensor log10(const Tensor& x) { return apply_rule("log10", x); }

Tensor logaddexp(const Operand& a, const Operand& b) { return apply_rule("logaddexp", a, b); }

Tensor sin(const Tensor& x) { return apply_rule("sin", x); }
Tensor cos(const Tensor& x) { return apply_rule("cos", x); }
Tensor tan(const Tensor& x) { return apply_rule("tan", x); }
Tensor asin(const Tensor& x) { return apply_rule("asin", x); }
Tensor acos(const Tensor& x) { return apply_rule("acos", x); }
Tensor atan(const Tensor& x) { return apply_rule("atan", x); }
Tensor atan2(const Operand& y, const Operand& x) { return apply_rule("atan2", y, x); }

Tensor sinh(const Tensor& x) { return apply_rule("sinh", x); }
Tensor cosh(const Tensor& x) { return apply_rule("cosh", x); }
Tensor tanh(const Tensor& x) { return apply_rule("tanh", x); }
Tensor asinh(const Tensor& x) { return apply_rule("asinh", x); }
Tensor acosh(const Tensor& x) { return apply_rule("acosh", x); }
Tensor atanh(const Tensor& x) { return apply_rule("atanh", x); }

Tensor erf(const Tensor& x) { return apply_rule("erf", x); }
Tensor erfc(const Tensor& x) { return apply_rule("erfc", x); }

}  // namespace tenure
