#pragma once

#include <string_view>
#include <vector>

#include "library/ops/support.hpp"

// What an index means, for reading and for assigning.

namespace tenure::ops {

/// With more values than this for each target, an assignment removes repeats even if their values are equal. With 100,
/// two threads that write to the same cache lines take twice as long as that does.
inline constexpr std::int64_t max_values_per_target = 8;

/// One array of an advanced index.
struct Pick {
  /// `int64`, from 0 to below `extent`.
  Tensor positions;
  std::int64_t extent;
  std::int64_t stride;
};

struct Selection {
  Shape shape;
  /// The layout over `shape`, without the contribution of `picks`.
  ir::Layout layout;
  /// Empty for a basic index. The picks broadcast to `picked_shape`, which is the part of `shape` that starts at
  /// `picked_axis`.
  std::vector<Pick> picks = {};
  Shape picked_shape = {};
  std::size_t picked_axis = 0;
  /// Whether an element may be selected twice.
  bool may_repeat = false;

  /// What the picks add to the positions, with `picked_shape`.
  Tensor picked_offsets() const;
  /// A divisor of all those.
  std::int64_t offset_step() const;
  /// A tensor with `picked_shape`, made to broadcast to `shape`.
  Tensor aligned(const Tensor& picked) const;
};

/// The elements that `entries` choose of an array with that shape and layout. It waits for the count of each mask.
Selection select(std::string_view operation, const Shape& shape, const ir::Layout& layout,
                 const std::vector<Index>& entries, runtime::Context& context);

/// The index of `take`: `indices`, which must be integers, along one axis.
std::vector<Index> index_along(std::string_view operation, const Index& indices, std::int64_t axis, std::size_t rank);

/// An index from a new copy of integers on the host. Like `Positions` it is checked at the call, but by a kernel.
Index checked_at_the_call(const Tensor& uploaded);

/// Whether an integer tensor of rank 0 counts as an index array or as a basic index.
enum class Scalars : std::uint8_t { AreArrays, AreBasic };

/// Whether the entries select a view.
bool is_basic(const std::vector<Index>& entries, Scalars scalars = Scalars::AreArrays);

/// Indices into an axis as `int64`, with negative ones resolved and bad ones clamped. The result carries the check.
Tensor checked_positions(std::string_view operation, const Tensor& indices, std::int64_t extent, std::size_t axis);

}  // namespace tenure::ops
