#pragma once

#include <vector>

#include "tenure/tensor.hpp"

namespace tenure::ops {

/// The row-major positions of the elements that are not zero, as `int64`. Waits for their count.
Tensor flat_nonzero(const Tensor& x);

/// The same for a mask in an index. A statement such as `z[m] = z[m] + c[m]` finds the positions only once: the result
/// is shared for as long as pending work holds it, and so must not reach the user.
Tensor shared_flat_nonzero(const Tensor& mask);

/// For each axis of `shape`, the coordinates of row-major positions.
std::vector<Tensor> unravel(const Tensor& positions, const Shape& shape);

}  // namespace tenure::ops
