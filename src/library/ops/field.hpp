#pragma once

#include "library/ops/support.hpp"

namespace tenure::ops {

/// `astype` where either dtype is a field, and the pair is allowed.
Tensor convert_field(const Tensor& x, DType dtype);

/// `pow` with a field as its base.
Tensor field_power(const Tensor& base, const Operand& exponent);

}  // namespace tenure::ops
