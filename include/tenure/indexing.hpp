#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

// Negative indices count from the end. One that is out of range is an IndexError when a result that depends on it is
// read.

struct TakeOptions {
  /// By default the tensor is flattened.
  std::optional<std::int64_t> axis = std::nullopt;
};

/// `indices` are integers: a tensor, positions or one number.
Tensor take(const Tensor& x, const Index& indices, const TakeOptions& options = {});

struct TakeAlongOptions {
  std::int64_t axis = -1;
};

/// `indices` has the rank of `x`, and their other axes broadcast.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, const TakeAlongOptions& options = {});

struct ScatterOptions {
  std::int64_t axis = 0;
};

/// `x` after NumPy's `add.at` along one axis: `updates` broadcasts to the shape of `take(x, indices, axis)`. Floating
/// updates to one element are added in no fixed order, so the last bits can differ from run to run.
Tensor scatter_add(const Tensor& x, const Index& indices, const Operand& updates, const ScatterOptions& options = {});

struct BincountOptions {
  std::optional<Tensor> weights = std::nullopt;
  std::int64_t minlength = 0;
};

/// Waits for the largest element. The counts are `int64`; sums of weights are `float64`, added in no fixed order.
Tensor bincount(const Tensor& x, const BincountOptions& options = {});

/// For each axis, the indices of the elements that are not zero, in row-major order. Waits for their count.
std::vector<Tensor> nonzero(const Tensor& x);
/// The same as the rows of a matrix, and as row-major positions.
Tensor argwhere(const Tensor& x);
Tensor flatnonzero(const Tensor& x);

/// The slices along an axis for which a vector is true. It may be shorter than the axis. Waits for their count.
Tensor compress(const Tensor& condition, const Tensor& x, const TakeOptions& options = {});
/// `compress` with both flattened.
Tensor extract(const Tensor& condition, const Tensor& x);

struct OutOfRangeOptions {
  /// What becomes of an index that is out of range: "raise", "wrap" or "clip".
  std::string mode = "raise";
};

/// For each element of `indices`, the element of the choice with that number. All of them broadcast.
Tensor choose(const Tensor& indices, const std::vector<Operand>& choices, const OutOfRangeOptions& options = {});
/// For each element, that of the first choice whose condition holds.
Tensor select(const std::vector<Tensor>& conditions, const std::vector<Operand>& choices, const Operand& otherwise = 0);

/// The coordinates of row-major positions in a shape.
std::vector<Tensor> unravel_index(const Tensor& positions, const Shape& shape);
/// The row-major positions of coordinates.
Tensor ravel_multi_index(const std::vector<Tensor>& coordinates, const Shape& shape,
                         const OutOfRangeOptions& options = {});

// Like `Tensor::set`, these give `x` a new value.

/// Writes `values`, repeated as needed, at row-major positions.
void put(Tensor& x, const Tensor& positions, const Tensor& values, const OutOfRangeOptions& options = {});
/// Writes where `take_along_axis` reads.
void put_along_axis(Tensor& x, const Tensor& indices, const Tensor& values, std::int64_t axis);
/// Where the mask is true, writes the element that `resize(values, x.shape())` has there.
void putmask(Tensor& x, const Tensor& mask, const Tensor& values);
/// Where the mask is true, writes the next of `values`, repeated as needed.
void place(Tensor& x, const Tensor& mask, const Tensor& values);
/// Writes `source`, broadcast and converted, everywhere or where the mask is true.
void copyto(Tensor& x, const Operand& source, const std::optional<Tensor>& mask = std::nullopt);

}  // namespace tenure
#pragma GCC visibility pop
