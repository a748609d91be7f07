#pragma once

#include <vector>

#include "library/ops/support.hpp"

// For operations that work along one axis.

namespace tenure::ops {

/// `x[:, ..., entry]`, with the entry at `axis`.
inline Tensor along(const Tensor& x, std::size_t axis, const Index& entry) {
  std::vector<Index> entries(axis, slice());
  entries.push_back(entry);
  return x.index(entries);
}

inline Shape with_extent(Shape shape, std::size_t axis, std::int64_t extent) {
  shape[axis] = extent;
  return shape;
}

inline std::int64_t extent_at(std::string_view operation, const Tensor& x, std::int64_t axis) {
  return x.shape()[resolve_axis(operation, axis, x.shape().size())];
}

/// A vector as a tensor of that rank, in which it runs along `axis`.
inline Tensor along_axis_of_rank(const Tensor& vector, std::size_t axis, std::size_t rank) {
  return reshape(vector, with_extent(Shape::filled(rank, 1), axis, vector.size()));
}

/// All elements on one axis.
inline Tensor flattened(const Tensor& x) { return view(x, {x.size()}, ir::packed_layout({x.size()})); }

}  // namespace tenure::ops
