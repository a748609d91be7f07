#pragma once

#include "compiler/math/double_word.hpp"
#include "compiler/math/float_parts.hpp"

// The parts of exp that other functions build on.

namespace tenure::math {

/// Beyond this magnitude, exp is 0 or infinite.
double saturation_limit(const FloatFormat& format);
/// Little is lost before the last rounding, so that a result which is representable, such as 10^2, comes out exact.
tracing::Value precise_exp(const DoubleWord& x, const FloatFormat& format);

}  // namespace tenure::math
