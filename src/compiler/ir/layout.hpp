#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/shape.hpp"

// Strided layouts, which map a multi-dimensional index to a position in memory, and functions that combine them.

namespace tenure::ir {

/// Maps the index `i` to the position `offset + dot(strides, i)`, in elements. Strides that are left out are 0.
struct Layout {
  Shape strides = Shape();
  std::int64_t offset = 0;

  std::int64_t stride(std::size_t axis) const { return axis < strides.size() ? strides[axis] : 0; }
  void set_stride(std::size_t axis, std::int64_t stride);
  /// The axes along which the position changes.
  AxisMask moving_axes() const;

  friend bool operator==(const Layout& a, const Layout& b);
};

/// Row-major order. An axis of extent 1 has the stride 0, here and in every layout that `compose` gives.
Layout packed_layout(const Shape& shape);
/// Whether the layout is row-major order from some offset on.
bool is_packed(const Shape& shape, const Layout& layout);
/// Reads a packed tensor of shape `from` as if it had been broadcast to `to`.
Layout broadcast_layout(const Shape& from, const Shape& to);

/// Composes two layouts into one. `outer` maps an index within `extents` to a row-major position within `shape`, and
/// `inner` maps the index at that position to the final position. Returns nothing if strides cannot express the result:
/// that is when an axis of `outer` spans axes that are not contiguous in `inner`, as when a transpose is flattened.
std::optional<Layout> compose(const Shape& extents, const Layout& outer, const Shape& shape, const Layout& inner);

/// The positions that a layout gives for the indices within a shape.
struct StridedRange {
  Shape shape;
  Layout layout;
};

/// The complement of `part`: strided ranges that cover the positions below `size` that it does not. Returns nothing
/// unless the positions of `part` increase in row-major order, as a plain slice's do.
std::optional<std::vector<StridedRange>> gaps_around(const StridedRange& part, std::int64_t size);

}  // namespace tenure::ir
