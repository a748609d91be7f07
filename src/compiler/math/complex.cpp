#include "compiler/math/complex.hpp"

#include "base/error.hpp"
#include "compiler/math/complex_functions.hpp"

namespace tenure::math {

using ir::Op;

namespace {

/// Computes `-i f(i z)`, which turns a hyperbolic function into its circular counterpart and back. For an odd `f` that
/// commutes with conjugation, that amounts to swapping the real and imaginary parts before and after.
Complex with_parts_swapped(Complex (*function)(const Complex&), const Complex& z) {
  const Complex result = function({z.imag, z.real});
  return {result.imag, result.real};
}

}  // namespace

tracing::Value complex_abs(const Complex& z) { return complex::call(Op::Hypot, z.real, z.imag); }

Complex complex_function(Op op, const Complex& a, const Complex& b) {
  ensure(op == Op::Div || op == Op::Pow, "the complex functions of two operands are division and pow");
  return op == Op::Div ? complex::divide(a, b) : complex::pow(a, b);
}

Complex complex_function(Op op, const Complex& z) {
  switch (op) {
    case Op::Sqrt: return complex::sqrt(z);
    case Op::Exp: return complex::exp(z);
    case Op::Expm1: return complex::expm1(z);
    case Op::Log:
    case Op::Log2:
    case Op::Log10: return complex::log(z, op);
    case Op::Log1p: return complex::log1p(z);
    case Op::Sin: return with_parts_swapped(complex::sinh, z);
    case Op::Cos: return complex::cosh({-z.imag, z.real});
    case Op::Tan: return with_parts_swapped(complex::tanh, z);
    case Op::Sinh: return complex::sinh(z);
    case Op::Cosh: return complex::cosh(z);
    case Op::Tanh: return complex::tanh(z);
    case Op::Asin: return complex::asin(z);
    case Op::Acos: return complex::acos(z);
    case Op::Atan: return with_parts_swapped(complex::atanh, z);
    case Op::Asinh: return with_parts_swapped(complex::asin, z);
    case Op::Acosh: return complex::acosh(z);
    case Op::Atanh: return complex::atanh(z);
    default: broken(formatted("{} is not a complex function", ir::op_name(op)));
  }
}

}  // namespace tenure::math
