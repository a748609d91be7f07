#pragma once

#include <limits>

#include "base/constants.hpp"
#include "compiler/math/complex.hpp"

// The individual complex functions and their shared helpers. Real functions are traced as IR ops, so that a target's
// native versions are used where it has them.

namespace tenure::math::complex {

inline tracing::Value call(ir::Op op, const tracing::Value& x) { return tracing::apply(op, {x}); }
inline tracing::Value call(ir::Op op, const tracing::Value& a, const tracing::Value& b) {
  return tracing::apply(op, {a, b});
}
inline tracing::Value with_sign(const tracing::Value& magnitude, const tracing::Value& sign) {
  return call(ir::Op::CopySign, magnitude, sign);
}

inline tracing::Value is_finite(const tracing::Value& x) { return fabs(x) < infinity; }
inline tracing::Value is_infinite(const tracing::Value& x) { return fabs(x) == infinity; }
/// Whether either part exceeds `limit` in magnitude, even if the other is NaN.
inline tracing::Value exceeds(const Complex& z, double limit) {
  return (fabs(z.real) > limit) | (fabs(z.imag) > limit);
}
inline tracing::Value is_zero(const Complex& z) { return (z.real == 0) & (z.imag == 0); }

inline Complex choose(const tracing::Value& condition, const Complex& a, const Complex& b) {
  return {select(condition, a.real, b.real), select(condition, a.imag, b.imag)};
}
inline Complex scaled(const Complex& z, const tracing::Value& factor) { return {z.real * factor, z.imag * factor}; }

/// A number as `value * factor`. The factor is an even power of two that keeps sums of the parts from overflowing, and
/// the larger part well above the subnormals.
struct Balanced {
  Complex value;
  tracing::Value factor;
};

Balanced balanced(const Complex& z);

Complex divide(const Complex& a, const Complex& b);
Complex sqrt(const Complex& z);
Complex pow(const Complex& base, const Complex& exponent);

Complex exp(const Complex& z);
Complex expm1(const Complex& z);
Complex sinh(const Complex& z);
Complex cosh(const Complex& z);
Complex tanh(const Complex& z);

/// `op` is Op::Log, Op::Log2 or Op::Log10.
Complex log(const Complex& z, ir::Op op = ir::Op::Log);
Complex log1p(const Complex& z);
Complex asin(const Complex& z);
Complex acos(const Complex& z);
Complex acosh(const Complex& z);
Complex atanh(const Complex& z);

}  // namespace tenure::math::complex
