#pragma once

#include "library/ops/support.hpp"

namespace tenure::ops {

/// `astype` where either dtype is a field, and the pair is allowed.
Tensor convert_field(const Tensor& x, DType dtype);

/// `pow` with a field as its base.
Tensor field_power(const Tensor& base, const Operand& exponent);
/// The same for an exponent of any size. `magnitude` is the bytes of its absolute value, with the most significant
/// first.
Tensor field_power(const Tensor& base, bool is_negative, std::string_view magnitude);

}  // namespace tenure::ops
