#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/graph.hpp"

// A region is what fusion gives to a schedule: one loop nest and the expressions inside it. It has no views: they have
// been folded into the strides of its accesses.

namespace tenure::schedules {

enum class AxisRole : std::uint8_t {
  /// Its iterations are independent.
  Outer,
  /// An axis that the region's reductions, or its scan, run along. All such axes together are called the *row*.
  Row,
  /// An axis that the region's one tiled reduction runs along. All such axes together are called the *depth*.
  Depth,
  /// It belongs to one short reduction, which runs inside its consumer.
  Nested,
  /// It numbers the chunks, each of `Region::chunk_length` elements, into which a long row or depth was split.
  Chunk,
};

struct Axis {
  std::int64_t extent = 1;
  AxisRole role = AxisRole::Outer;
};

enum class AccessKind : std::uint8_t {
  Read,
  Write,
  /// It touches no memory: the position itself is the value.
  Position,
  /// It reads what the same kernel has computed, and its layout and slot are compiled in: see fusing.hpp.
  OnChip,
};

struct Access {
  AccessKind kind = AccessKind::Read;
  DType dtype = float64;
  /// One stride for each axis of the region.
  ir::Layout layout = {};
  /// Which buffer of the plan.
  std::size_t slot = 0;
  /// For the write of a Scatter: the number of elements in that buffer.
  std::int64_t reach = 0;
  /// The slot of a run-time offset, if one is part of the layout's.
  std::optional<std::size_t> offset_slot = std::nullopt;

  bool touches_memory() const { return kind == AccessKind::Read || kind == AccessKind::Write; }
};

enum class ExprKind : std::uint8_t {
  /// The value of access `source`.
  Access,
  /// The element of access `source`, with the operand added to its position.
  Gather,
  /// Only as an output: writes the first operand, with the second added to its position; `op` combines it with the
  /// existing element. An offset of `ir::skipped_offset` skips the write. When values are combined, any two lines of
  /// them must go to the same elements or to disjoint ones.
  Scatter,
  /// The run-time number in slot `source` of the plan.
  Scalar,
  /// `op` on the operands.
  Apply,
  /// `reducer` over the row, or over `nested_axes` if there are any. For argmin and argmax, a second operand gives each
  /// element's position.
  Reduce,
  /// The sum of the products of two operands over the depth, which is `nested_axes`.
  Dot,
  /// The sum along the row of the second operand, weighted by the softmax of the first.
  Attention,
  /// The inclusive scan with `reducer` along the row. An optional second operand is the carry from the earlier chunks.
  Scan,
};

using ExprId = std::size_t;
using ExprList = std::vector<ExprId>;
using AxisList = std::vector<std::size_t>;

struct Expr {
  ExprKind kind = ExprKind::Apply;
  DType dtype = float64;
  /// Earlier expressions.
  ExprList operands = {};
  std::size_t source = 0;
  ir::Op op = ir::Op::Copy;
  ir::Reducer reducer = ir::Reducer::Sum;
  AxisMask nested_axes = 0;

  bool has_access() const { return kind == ExprKind::Access || kind == ExprKind::Gather; }
  bool reduces_row() const { return kind == ExprKind::Reduce && nested_axes == 0; }
};

struct Output {
  ExprId expr = 0;
  std::size_t access = 0;
};

/// In a region's structure, stands for an extent, stride or offset that is an argument of the kernel.
inline constexpr std::int64_t dynamic = std::numeric_limits<std::int64_t>::min();

struct Region {
  std::vector<Axis> axes;
  std::vector<Access> accesses;
  std::vector<Expr> exprs;
  std::vector<Output> outputs;
  std::int64_t chunk_length = 0;
  /// Of the reductions, or the scan, along the row.
  ir::ReductionOrder order = {};
  ir::ReductionOrder depth_order = {};

  ExprId add(Expr expr);
  /// Adds the access and an expression for its value.
  ExprId add_value_of(Access access);
  void add_output(ExprId expr, ir::Layout layout, std::size_t slot);

  AxisMask mask_of(AxisRole role) const;
  /// Outermost first.
  AxisList axes_of(AxisRole role) const;
  /// The product of the extents.
  std::int64_t count_of(AxisRole role) const;
  std::int64_t count_of(AxisMask mask) const;
  bool is_chunked() const { return mask_of(AxisRole::Chunk) != 0; }
};

AxisList axes_in(AxisMask mask);

/// For each expression, the axes along which its value changes.
std::vector<AxisMask> varying_axes(const Region& region);

/// Marks `roots` and what they are computed from, without looking behind an expression for which `is_known` holds.
template <class Known>
std::vector<bool> needed_for(const Region& region, const ExprList& roots, Known is_known) {
  std::vector<bool> needed(region.exprs.size());
  for (const ExprId root : roots) needed[root] = true;
  for (ExprId id = needed.size(); id-- > 0;) {
    if (!needed[id] || is_known(id)) continue;
    for (const ExprId operand : region.exprs[id].operands) needed[operand] = true;
  }
  return needed;
}

/// One traversal of the row. A pass can use the results of the reductions of earlier passes.
struct RowPass {
  ExprList reductions;
  /// Only in the last pass, which then reduces nothing.
  std::vector<Output> outputs;
  /// What the pass evaluates at every position.
  ExprList values;
};

/// Softmax has three: the maximum, the sum, and the output. A scan is not a pass.
std::vector<RowPass> row_passes(const Region& region);
/// The outputs with one element for each row.
std::vector<Output> outer_outputs(const Region& region);
/// Null if the region is no scan.
const Expr* find_scan(const Region& region);

/// The Dot or the Reduce along the depth, and the Attention.
std::optional<ExprId> find_tiled(const Region& region);
std::optional<ExprId> find_attention(const Region& region);

/// The rough cost of an op with a result of this dtype, where an addition costs 1.
int op_cost(ir::Op op, DType dtype);
/// The same for all expressions, each counted once: a measure of the code's size too.
int body_cost(const Region& region);

/// Drops what no output needs, sorts the axes into memory order, and merges adjacent axes that are contiguous in every
/// access. The result has its outer axes first, and at least one of them; then its row axes. Not for a chunked region.
Region normalize(Region region);
/// Only drops the expressions and accesses that no output needs.
Region prune(Region region);

/// A one-line description of the loops and the operations.
std::string describe(const Region& region);

}  // namespace tenure::schedules
