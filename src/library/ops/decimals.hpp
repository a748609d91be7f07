#pragma once

#include "tenure/tensor.hpp"

namespace tenure::ops {

/// Each element rounded to a multiple of 10^-decimals. Halves go to the even multiple.
Tensor round_to_decimals(const Tensor& x, std::int64_t decimals);

}  // namespace tenure::ops
