#pragma once

#include <cstdint>
#include <variant>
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

/// `flip` along the second axis, and along the first.
Tensor fliplr(const Tensor& x);
Tensor flipud(const Tensor& x);

struct Rot90Options {
  std::int64_t k = 1;
  Shape axes = {0, 1};
};

/// `k` quarter turns from the first of the axes towards the second.
Tensor rot90(const Tensor& x, const Rot90Options& options = {});
/// Moves an axis to just before the one that is now at `start`.
Tensor rollaxis(const Tensor& x, std::int64_t axis, std::int64_t start = 0);
Tensor atleast_1d(const Tensor& x);
/// A vector becomes a row.
Tensor atleast_2d(const Tensor& x);
/// `atleast_2d`, and then a last axis.
Tensor atleast_3d(const Tensor& x);

struct WindowOptions {
  /// One for each extent of the window. By default all axes.
  Axes axis = {};
};

/// Every window of that shape. The positions within a window are the result's last axes.
Tensor sliding_window_view(const Tensor& x, const Shape& window_shape, const WindowOptions& options = {});
/// The elements at the row-major positions `dot(index, strides)`. A position outside `x` is a ValueError.
Tensor as_strided(const Tensor& x, const Shape& shape, const Shape& strides);

/// A count of parts, or the positions at which to cut.
using Sections = std::variant<std::int64_t, std::vector<std::int64_t>>;

struct SplitOptions {
  std::int64_t axis = 0;
};

/// With a count, the parts must be equal.
std::vector<Tensor> split(const Tensor& x, const Sections& sections, const SplitOptions& options = {});
/// With a count, the first parts may be one longer than the rest.
std::vector<Tensor> array_split(const Tensor& x, const Sections& sections, const SplitOptions& options = {});
/// `split` along the first axis, the second (or a vector's only one), and the third.
std::vector<Tensor> vsplit(const Tensor& x, const Sections& sections);
std::vector<Tensor> hsplit(const Tensor& x, const Sections& sections);
std::vector<Tensor> dsplit(const Tensor& x, const Sections& sections);

/// The same values, packed in row-major order once evaluated.
Tensor contiguous(const Tensor& x);

}  // namespace tenure
#pragma GCC visibility pop
