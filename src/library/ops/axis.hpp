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

/// All elements on one axis.
inline Tensor flattened(const Tensor& x) { return view(x, {x.size()}, ir::packed_layout({x.size()})); }

}  // namespace tenure::ops
