#pragma once

#include "tenure/tensor.hpp"

namespace tenure {

/// NumPy's `a @ b`: vectors, matrices, and batches of matrices that broadcast.
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace tenure
