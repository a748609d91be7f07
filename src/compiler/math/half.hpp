#pragma once

#include "compiler/trace/value.hpp"

// The 16-bit floats, as the `uint16` bits that kernels keep them in.

namespace tenure::math {

/// The `float32` that equals a `float16` or a `bfloat16`.
dsl::Value widen_half(const dsl::Value& bits, DType half);
/// Rounds a value of any real dtype to the nearest such number.
dsl::Value round_to_half(const dsl::Value& x, DType half);
dsl::Value next_half_after(const dsl::Value& bits, const dsl::Value& towards, DType half);

/// The expansions of Op::HalfToFloat and Op::FloatToHalf.
dsl::Value float16_to_float(const dsl::Value& bits);
dsl::Value float_to_float16(const dsl::Value& x);

inline constexpr int half_sign_bit = 0x8000;

}  // namespace tenure::math
