#pragma once

#include "compiler/trace/value.hpp"

// Conversions for floats of fewer than 32 bits. Kernels keep their bits in an unsigned integer, and compute in
// `float32`. Everything here is derived from the dtype's FloatLayout.

namespace tenure::math {

/// The `float32` that equals the number of the dtype `narrow` with these bits.
tracing::Value widen_float(const tracing::Value& bits, DType narrow);
/// Rounds a value of any real dtype to the nearest number of `narrow`, and gives its bits.
tracing::Value round_to_narrow_float(const tracing::Value& x, DType narrow);
tracing::Value next_narrow_float_after(const tracing::Value& bits, const tracing::Value& towards, DType narrow);
/// `a / b` for two widened `float16`s. Their range is so small that only zeros and infinities need care, so a GPU needs
/// no branch, and inverts a common divisor once.
tracing::Value divide_halves(const tracing::Value& a, const tracing::Value& b);

/// The conversions in integer arithmetic, for a layout with fewer exponent bits than `float32`. They are also the
/// expansions of Op::HalfToFloat and Op::FloatToHalf.
tracing::Value decode_float(const tracing::Value& bits, const detail::FloatLayout& layout);
tracing::Value encode_float(const tracing::Value& x, const detail::FloatLayout& layout);

}  // namespace tenure::math
