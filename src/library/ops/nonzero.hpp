#pragma once

#include <vector>

#include "tenure/tensor.hpp"

namespace tenure::ops {

/// The row-major positions of the elements that are not zero, as `int64`. Waits for their count.
Tensor flat_nonzero(const Tensor& x);

/// For each axis of `shape`, the coordinates of row-major positions.
std::vector<Tensor> unravel(const Tensor& positions, const Shape& shape);

}  // namespace tenure::ops
