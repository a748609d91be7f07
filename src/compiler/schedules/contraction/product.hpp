#pragma once

#include <optional>

#include "compiler/math/field.hpp"
#include "compiler/schedules/point.hpp"
#include "compiler/schedules/schedules.hpp"

// Takes a region with a depth, and describes it as a batch of matrix products, for the tile schedules. A *line* is a
// row of the left operand or a column of the right one. Operands are expressions, so whatever is fused into them is
// computed as a tile is filled; and the region's other expressions are the *epilogue* of each result.

namespace tenure::schedules {

/// What is read into tiles for one side of a product.
struct Operand {
  /// One for a Dot. For a Reduce: the parts of its term that do not depend on the other side's line.
  ExprList exprs;
  AxisList lines;
  AxisList depth;
};

struct Product {
  Product(const Region& region, const Tiling& tiling);

  /// The Dot or the Reduce. Only attention may have none, and it then reads its scores.
  std::optional<ExprId> sum;
  bool is_dot = true;
  /// The outer and chunk axes of which a group has one coordinate.
  AxisList batch;
  Operand left;
  Operand right;
  /// For attention.
  Operand values;
};

/// The outer and row axes along which only the first operand moves, and only the second.
std::pair<AxisMask, AxisMask> sides_of(const Region& region);
/// Sets `rows` and `columns`. The columns are the region's row if it has one, and else include the innermost axis.
void choose_sides(const Region& region, Tiling& tiling);
/// The same for attention, whose columns are its keys; it sets `value_columns` too.
void choose_attention_sides(const Region& region, Tiling& tiling);
/// Whether some axis of the row belongs to one operand alone.
bool has_lines_along_row(const Region& region);
/// The axes of the row along which tiles reduce. Its other axes are left to a second kernel.
AxisMask reduced_columns(const Region& region, const ir::Target& target);

/// The reads behind some expressions.
std::vector<std::size_t> reads_behind(const Region& region, const ExprList& exprs);
/// Whether the operand's largest read is contiguous along its depth, or at least nearer to that than along its lines.
bool is_along_depth(const Region& region, const Operand& operand);
/// The cost of what is computed for each element of `roots`, without looking behind `known`.
int cost_above(const Region& region, const ExprList& roots, const ExprList& known);
ExprList results_of(const Region& region);
std::int64_t count_of(const Region& region, const AxisList& axes);

/// An accumulator for a sum of products.
class Total {
 public:
  explicit Total(ir::Type type);

  void add(const tracing::Value& a, const tracing::Value& b) const;
  /// Not for a field.
  void scale(const tracing::Value& factor) const { plain_.set(plain_.get() * factor); }
  tracing::Value get() const { return unreduced_ ? unreduced_->get() : plain_.get(); }

 private:
  tracing::Variable plain_;
  std::optional<math::ProductSum> unreduced_;
};

/// Whether the schedule that suits the region can also reduce the results along the row.
bool can_reduce_tiles(const Region& region, const ir::Target& target);
const Schedule& tile_schedule_for(const Region& region, const ir::Target& target);

extern const SchedulePair tile_schedule;
extern const SchedulePair attention_schedule;
void configure_tile_loops(Launch& launch, const ir::Target& target);
void trace_tile_loops(const Frame& frame, const Tuning& tuning);
void configure_tile_groups(Launch& launch, const ir::Target& target);
void trace_tile_groups(const Frame& frame, const Tuning& tuning);
void configure_attention_loops(Launch& launch, const ir::Target& target);
void trace_attention_loops(const Frame& frame, const Tuning& tuning);
void configure_attention_groups(Launch& launch, const ir::Target& target);
void trace_attention_groups(const Frame& frame, const Tuning& tuning);
/// For a GPU: each group computes several whole products.
extern const Schedule small_matrices_schedule;

}  // namespace tenure::schedules
