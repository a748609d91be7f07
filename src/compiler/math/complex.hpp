#pragma once

#include "compiler/trace/value.hpp"

// Complex functions in real arithmetic: each takes the traced real and imaginary parts, and returns those of the
// result.

namespace tenure::math {

/// The parts are `float32` or `float64`, with equal lanes.
struct Complex {
  tracing::Value real;
  tracing::Value imag;
};

// These follow C's Annex G at zeros, infinities and NaNs, and no step overflows unless the result does. They may trace
// real ops of any class, which are expanded afterwards.

tracing::Value complex_abs(const Complex& z);
/// Op::Div or Op::Pow.
Complex complex_function(ir::Op op, const Complex& a, const Complex& b);
/// Op::Sqrt, or a function of one operand for which the op table lists complex dtypes.
Complex complex_function(ir::Op op, const Complex& z);

}  // namespace tenure::math
