#pragma once

#include "library/streaming/box.hpp"

namespace tenure::streaming {

/// Cuts an index space into blocks of one shape, but for those at its ends.
class Tiling {
 public:
  /// One block.
  explicit Tiling(const Shape& extents = {}) : extents_(extents), block_(extents) {}

  /// Cuts one more axis, along which the blocks then follow each other first; or cuts the latest anew.
  void cut(std::size_t axis, std::int64_t length);

  const Shape& extents() const { return extents_; }
  const Shape& block_shape() const { return block_; }
  /// The outermost first.
  const std::vector<std::size_t>& cut_axes() const { return cut_axes_; }
  std::int64_t count() const;
  Box block(std::int64_t number) const;
  /// Whether the blocks' elements, one block after another, are in row-major order.
  bool is_in_order() const;
  /// A few blocks that stand for all.
  std::vector<std::int64_t> samples() const;

  friend bool operator==(const Tiling&, const Tiling&) = default;

 private:
  Shape extents_;
  Shape block_;
  std::vector<std::size_t> cut_axes_;
};

}  // namespace tenure::streaming
