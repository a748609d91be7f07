#pragma once

#include <optional>

#include "library/ops/support.hpp"

// What sorting and selection share: they work on unsigned keys, along the rows of a matrix.

namespace tenure::ops {

/// A tensor as a matrix whose rows run along one of its axes.
class Rows {
 public:
  Rows(std::string_view operation, const Shape& shape, std::int64_t axis)
      : shape_(shape), axis_(static_cast<std::int64_t>(resolve_axis(operation, axis, shape.size()))) {}

  std::size_t axis() const { return static_cast<std::size_t>(axis_); }
  std::int64_t length() const { return shape_[axis()]; }

  Tensor of(const Tensor& x) const { return reshape(moveaxis(x, {axis_}, {-1}), {element_count(others()), length()}); }

  /// The inverse of `of`. The rows may have a new length.
  Tensor restored(const Tensor& matrix) const {
    Shape shape = others();
    shape.push_back(matrix.shape()[1]);
    return moveaxis(reshape(matrix, shape), {-1}, {axis_});
  }

 private:
  Shape others() const {
    Shape others;
    for (std::size_t other = 0; other < shape_.size(); ++other) {
      if (other != axis()) others.push_back(shape_[other]);
    }
    return others;
  }

  Shape shape_;
  std::int64_t axis_;
};

inline DType key_dtype(DType dtype) { return dtype == bool_ ? uint8 : unsigned_like(dtype); }

enum class Zeros : std::uint8_t { Equal, Apart };

/// Maps values to unsigned keys whose ascending order is the wanted order.
Tensor keys_of(const Tensor& x, bool descending, Zeros zeros = Zeros::Equal);
/// The inverse of `keys_of`, for keys made with `Zeros::Apart`. The highest key gives a NaN in both sort directions.
Tensor values_of(const Tensor& keys, DType dtype, bool descending);

/// `keys_of`, for keys that go only to `sorted_keys` and `values_of`. The CPU sorts signed integers as they are, which
/// saves two passes over them.
Tensor sortable_keys_of(const Tensor& x, bool descending, Zeros zeros = Zeros::Equal);

/// Records the sort of each row of a matrix of keys. With `ranks`, an `int64` matrix with one row or as many, a device
/// may stop once those places have their keys, with no greater key before them and no smaller one after.
Tensor sorted_keys(const Tensor& keys, ir::SortResult result, const std::optional<Tensor>& ranks = std::nullopt);

}  // namespace tenure::ops
