#pragma once

#include <optional>
#include <vector>

#include "compiler/schedules/launch.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::kernels {

/// A half-open range of row-major positions.
struct Range {
  dsl::Value begin;
  dsl::Value end;
};

/// The arguments of the kernel that is being traced, by their meaning. A size that is compiled in is a literal.
class Frame {
 public:
  struct BoundAccess {
    /// None for a position.
    std::optional<dsl::Array> array;
    /// Of a position. An array's address includes its offset.
    dsl::Value offset;
    std::vector<dsl::Value> strides;
    bool has_vector_rows = false;
  };

  /// Declares the arguments, in the order of `arguments_of`.
  explicit Frame(const Launch& launch);

  /// Its sizes are `dynamic`.
  const Region& region() const { return structure_; }
  DType index() const { return index_; }
  AxisMask varying(ExprId expr) const { return varying_[expr]; }

  const BoundAccess& access(std::size_t id) const { return accesses_[id]; }
  const dsl::Value& scalar(ExprId expr) const { return scalars_[expr]; }
  const dsl::Value& parameter(std::size_t id) const { return parameters_[id]; }
  const dsl::Value& extent(std::size_t axis) const { return extents_[axis]; }
  /// The product of the extents.
  dsl::Value count(const AxisList& axes) const;
  /// 1 unless the region is chunked.
  dsl::Value chunk_count() const { return count(structure_.axes_of(AxisRole::Chunk)); }
  /// The part of the row that belongs to a chunk; all of it unless the region is chunked.
  Range row_range(const dsl::Value& chunk) const;

 private:
  dsl::Value bind(std::int64_t size) const;

  Region structure_;
  DType index_;
  std::vector<AxisMask> varying_;
  std::vector<BoundAccess> accesses_;
  std::vector<dsl::Value> extents_;
  dsl::Value chunk_length_;
  std::vector<dsl::Value> scalars_;
  std::vector<dsl::Value> parameters_;
};

}  // namespace tenure::kernels
