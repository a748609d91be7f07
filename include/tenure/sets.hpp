#pragma once

#include <cstdint>

#include "tenure/searching.hpp"
#include "tenure/tensor.hpp"

// Tensors as sets of their elements. The results are sorted, and each call waits for their count.

#pragma GCC visibility push(default)
namespace tenure {

Tensor union1d(const Tensor& a, const Tensor& b);
Tensor intersect1d(const Tensor& a, const Tensor& b);
/// What is in `a` but not in `b`.
Tensor setdiff1d(const Tensor& a, const Tensor& b);
/// What is in just one of them.
Tensor setxor1d(const Tensor& a, const Tensor& b);

/// `unique_all` of the slices along an axis, which are ordered by their first elements, then by their second, and so
/// on.
UniqueResult unique_slices(const Tensor& x, std::int64_t axis);

}  // namespace tenure
#pragma GCC visibility pop
