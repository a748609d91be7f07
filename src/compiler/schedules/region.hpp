#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "compiler/ir/graph.hpp"

// A region is what fusion gives to a schedule: one nest of loops and the expressions inside it. Views are gone; they
// live on as the strides of its accesses.

namespace tenure::schedules {

enum class AxisRole : std::uint8_t {
  /// Its iterations are independent.
  Outer,
  /// The row axes together are what the region's reductions, or its scan, run along.
  Row,
  /// It belongs to one short reduction, which runs inside its consumer.
  Nested,
  /// It counts the pieces, each of `Region::chunk_length` elements, that a long row was cut into.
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
};

struct Access {
  AccessKind kind = AccessKind::Read;
  DType dtype = float64;
  /// One stride for each axis of the region.
  ir::Layout layout = {};
  /// Which buffer of the plan.
  std::size_t slot = 0;
  /// For the write of a Scatter: the elements of that buffer.
  std::int64_t reach = 0;
};

enum class ExprKind : std::uint8_t {
  /// The value of access `source`.
  Access,
  /// The element of access `source`, with its position moved by the operand.
  Gather,
  /// Only as an output: the first operand, whose position is moved by the second, and which `op` combines with what is
  /// there. `ir::skipped_offset` leaves it out. Two lines that are combined cover the same places, or none in common.
  Scatter,
  /// The run-time number in slot `source` of the plan.
  Scalar,
  /// `op` on the operands.
  Apply,
  /// `reducer` over the row, or over `nested_axes` if there are any. A second operand gives the positions to find.
  Reduce,
  /// The running `reducer` along the row. A second operand gives what the earlier chunks came to.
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

/// One walk along the row. Each can use the reductions of the passes before it.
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

/// A rough price of an op with a result of this dtype, in additions.
int op_cost(ir::Op op, DType dtype);
/// The same for all expressions, each counted once: a measure of the code's size too.
int body_cost(const Region& region);

/// Drops what no output needs, orders the axes as memory is ordered, and merges those that one stride serves. The
/// result has its outer axes first, and at least one of them; then its row axes. Not for a chunked region.
Region normalize(Region region);
/// Only drops the expressions and accesses that no output needs.
Region prune(Region region);

/// The loops and the operations, in a line.
std::string describe(const Region& region);

}  // namespace tenure::schedules
