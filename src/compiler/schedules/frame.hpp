#pragma once

#include <optional>
#include <vector>

#include "compiler/schedules/launch.hpp"
#include "compiler/trace/trace.hpp"

// Takes a planned launch, declares its kernel's arguments, and gives them to the schedule as traced values.

namespace tenure::schedules {

/// A half-open range of row-major positions.
struct Range {
  tracing::Value begin;
  tracing::Value end;
};

/// The arguments of the kernel that is being traced: arrays, strides, extents and scalars. A size that is compiled in
/// is a literal.
class Frame {
 public:
  struct BoundAccess {
    /// Empty for an access that touches no memory.
    std::optional<tracing::Array> array;
    /// Only for such an access. An array's address already includes its offset.
    tracing::Value offset;
    std::vector<tracing::Value> strides;
    bool has_vector_rows = false;
  };

  /// Declares the arguments, in the order of `arguments_of`.
  explicit Frame(const Launch& launch);

  /// The region's structure, in which every size that is an argument is `dynamic`.
  const Region& region() const { return structure_; }
  DType index() const { return index_; }
  AxisMask varying(ExprId expr) const { return varying_[expr]; }

  const BoundAccess& access(std::size_t id) const { return accesses_[id]; }
  const tracing::Value& scalar(ExprId expr) const { return scalars_[expr]; }
  const tracing::Value& parameter(std::size_t id) const { return parameters_[id]; }
  const tracing::Value& extent(std::size_t axis) const { return extents_[axis]; }
  /// The product of the extents.
  tracing::Value count(const AxisList& axes) const;
  /// 1 unless the region is chunked.
  tracing::Value chunk_count() const { return count(structure_.axes_of(AxisRole::Chunk)); }
  /// The part of the row that belongs to a chunk; all of it unless the region is chunked.
  Range row_range(const tracing::Value& chunk) const;
  /// The same for the depth, which is what the chunks cut if there is no row.
  Range depth_range(const tracing::Value& chunk) const;

  /// Gives the value of an `AccessKind::OnChip`, from its slot and its position.
  std::function<tracing::Value(std::size_t slot, const tracing::Value& position)> read_on_chip;

 private:
  tracing::Value bind(std::int64_t size) const;

  Region structure_;
  DType index_;
  std::vector<AxisMask> varying_;
  std::vector<BoundAccess> accesses_;
  std::vector<tracing::Value> extents_;
  tracing::Value chunk_length_;
  std::vector<tracing::Value> scalars_;
  std::vector<tracing::Value> parameters_;
};

}  // namespace tenure::schedules
