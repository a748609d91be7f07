#pragma once

#include <cstdint>
#include <vector>

#include "tenure/tensor.hpp"

// The tensors that these give are views, which copy nothing; `contiguous` is the exception.

#pragma GCC visibility push(default)
namespace tenure {

/// One extent may be -1. Where no strides can describe the result, it is a lazy copy, as NumPy's is a copy.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor permute_dims(const Tensor& x, const Shape& axes);
/// Swaps the last two axes.
Tensor matrix_transpose(const Tensor& x);
/// Moves each axis of `source` to the same place in `destination`; the others keep their order.
Tensor moveaxis(const Tensor& x, const Shape& source, const Shape& destination);
Tensor swapaxes(const Tensor& x, std::int64_t axis1, std::int64_t axis2);
/// The elements on one axis: a view if they are packed in that order, else a lazy copy.
Tensor ravel(const Tensor& x);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Shape broadcast_shapes(const std::vector<Shape>& shapes);
std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& arrays);
/// Inserts axes of extent 1, at these positions of the result.
Tensor expand_dims(const Tensor& x, const Axes& axis = 0);
/// Removes these axes, which must have extent 1; by default every such axis.
Tensor squeeze(const Tensor& x, const Axes& axis = {});

struct FlipOptions {
  Axes axis = {};
};

Tensor flip(const Tensor& x, const FlipOptions& options = {});

/// The same values, packed in row-major order once evaluated.
Tensor contiguous(const Tensor& x);

}  // namespace tenure
#pragma GCC visibility pop
