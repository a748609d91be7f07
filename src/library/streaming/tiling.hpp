#pragma once

#include "library/streaming/box.hpp"

// Maps block numbers to boxes of an index space.

namespace tenure::streaming {

/// Cuts an index space into blocks of one shape. The last block along an axis may be shorter.
class Tiling {
 public:
  /// Starts as a single block.
  explicit Tiling(const Shape& extents = {}) : extents_(extents), block_(extents) {}

  /// Cuts `axis` into blocks of `length`; it becomes the innermost of the cut axes. If it is the axis that was cut
  /// last, this replaces that cut.
  void cut(std::size_t axis, std::int64_t length);

  const Shape& extents() const { return extents_; }
  const Shape& block_shape() const { return block_; }
  /// The outermost first.
  const std::vector<std::size_t>& cut_axes() const { return cut_axes_; }
  std::int64_t count() const;
  Box block(std::int64_t number) const;
  /// Whether the blocks' elements, one block after another, are in row-major order.
  bool is_in_order() const;
  /// The numbers of a few representative blocks: the first, the last, and two between.
  std::vector<std::int64_t> samples() const;

  friend bool operator==(const Tiling&, const Tiling&) = default;

 private:
  Shape extents_;
  Shape block_;
  std::vector<std::size_t> cut_axes_;
};

}  // namespace tenure::streaming
