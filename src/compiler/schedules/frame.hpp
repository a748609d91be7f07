#pragma once

#include <optional>
#include <vector>

#include "compiler/schedules/launch.hpp"
#include "compiler/trace/trace.hpp"

// Takes a planned launch, declares its kernel's arguments, and gives them to the schedule as traced values.

namespace tenure::schedules {

/// A half-open range of row-major positions.
struct Range {
  trace::Value begin;
  trace::Value end;
};

/// The arguments of the kernel that is being traced: arrays, strides, extents and scalars. A size that is compiled in
/// is a literal.
class Frame {
 public:
  struct BoundAccess {
    /// Empty for an `AccessKind::Position`.
    std::optional<trace::Array> array;
    /// Only for an `AccessKind::Position`. An array's address already includes its offset.
    trace::Value offset;
    std::vector<trace::Value> strides;
    bool has_vector_rows = false;
  };

  /// Declares the arguments, in the order of `arguments_of`.
  explicit Frame(const Launch& launch);

  /// The region's structure, in which every size that is an argument is `dynamic`.
  const Region& region() const { return structure_; }
  DType index() const { return index_; }
  AxisMask varying(ExprId expr) const { return varying_[expr]; }

  const BoundAccess& access(std::size_t id) const { return accesses_[id]; }
  const trace::Value& scalar(ExprId expr) const { return scalars_[expr]; }
  const trace::Value& parameter(std::size_t id) const { return parameters_[id]; }
  const trace::Value& extent(std::size_t axis) const { return extents_[axis]; }
  /// The product of the extents.
  trace::Value count(const AxisList& axes) const;
  /// 1 unless the region is chunked.
  trace::Value chunk_count() const { return count(structure_.axes_of(AxisRole::Chunk)); }
  /// The part of the row that belongs to a chunk; all of it unless the region is chunked.
  Range row_range(const trace::Value& chunk) const;

 private:
  trace::Value bind(std::int64_t size) const;

  Region structure_;
  DType index_;
  std::vector<AxisMask> varying_;
  std::vector<BoundAccess> accesses_;
  std::vector<trace::Value> extents_;
  trace::Value chunk_length_;
  std::vector<trace::Value> scalars_;
  std::vector<trace::Value> parameters_;
};

}  // namespace tenure::schedules
