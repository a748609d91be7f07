// Builds each region's expressions from the uses that fusion has chosen, inputs first.
#include <algorithm>
#include <limits>

#include "engine/fusion/fusion.hpp"

namespace tenure::engine {
namespace {

using ir::NodeKind;
using schedules::Access;
using schedules::AccessKind;
using schedules::Expr;
using schedules::ExprId;
using schedules::ExprKind;
using schedules::Region;

/// Counts through the reduced axes in row-major order: the position that an arg-reduction finds.
Access reduced_position(const Region& region, const schedules::AxisList& axes) {
  Access access{AccessKind::Position};
  std::int64_t count = 1;
  for (std::size_t i = axes.size(); i-- > 0;) {
    access.layout.set_stride(axes[i], count);
    count *= region.axes[axes[i]].extent;
  }
  access.dtype = count < std::numeric_limits<std::int32_t>::max() ? int32 : int64;
  return access;
}

ExprId add_fused(Region& region, const ir::Operation& operation, std::size_t node, const Use& use,
                 schedules::ExprList operands) {
  Expr expr{
      .dtype = operation.dtype, .operands = std::move(operands), .op = operation.op, .reducer = operation.reducer};
  switch (operation.kind) {
    case NodeKind::View: return expr.operands[0];
    case NodeKind::Iota: return region.add_value_of({AccessKind::Position, operation.dtype, use.layout});
    case NodeKind::Scalar:
      expr.kind = ExprKind::Scalar;
      expr.source = node;
      break;
    case NodeKind::Gather:
      expr.kind = ExprKind::Gather;
      expr.source = region.exprs[expr.operands[0]].source;
      expr.operands.erase(expr.operands.begin());
      break;
    case NodeKind::Update:
      expr.kind = ExprKind::Scatter;
      expr.operands.erase(expr.operands.begin());
      if (expr.operands.size() == 1) return expr.operands[0];
      break;
    case NodeKind::Empty:
    case NodeKind::Composite:
    case NodeKind::Result:
    case NodeKind::File:
    case NodeKind::Rows: break;
    case NodeKind::Attention: expr.kind = ExprKind::Attention; break;
    case NodeKind::Contraction:
    case NodeKind::Reduce:
      expr.kind = operation.kind == NodeKind::Reduce ? ExprKind::Reduce : ExprKind::Dot;
      for (const std::size_t axis : use.reduced_axes) {
        if (region.axes[axis].role != schedules::AxisRole::Row) expr.nested_axes |= axis_bit(axis);
      }
      if (ir::finds_position(expr.reducer))
        expr.operands.push_back(region.add_value_of(reduced_position(region, use.reduced_axes)));
      break;
    case NodeKind::Scan: expr.kind = ExprKind::Scan; break;
    default:
      if (operation.op == ir::Op::Copy) return expr.operands[0];
  }
  return region.add(std::move(expr));
}

}  // namespace

std::vector<Region> build_regions(const ir::Graph& graph, const Fusion& fusion) {
  std::vector<Region> regions(fusion.kernels.size());
  for (std::size_t kernel = 0; kernel < regions.size(); ++kernel) {
    regions[kernel].axes = fusion.kernels[kernel].axes;
    regions[kernel].order = fusion.kernels[kernel].order;
    regions[kernel].depth_order = fusion.kernels[kernel].depth_order;
  }

  // For each node, the expression of each of its uses.
  std::vector<schedules::ExprList> exprs(graph.size());
  for (std::size_t node = 0; node < graph.size(); ++node) {
    const ir::Operation& operation = graph[node].operation;
    for (const Use& use : fusion.uses[node]) {
      Region& region = regions[use.kernel];
      if (!use.is_fused) {
        exprs[node].push_back(
            region.add_value_of({AccessKind::Read, operation.dtype, use.layout, node, 0, use.offset_node}));
        continue;
      }
      schedules::ExprList operands;
      for (std::size_t i = 0; i < use.input_uses.size(); ++i)
        operands.push_back(exprs[graph[node].inputs[i]][use.input_uses[i]]);
      exprs[node].push_back(add_fused(region, operation, node, use, std::move(operands)));
      if (std::ranges::count(fusion.kernels[use.kernel].stored, node) == 0) continue;
      region.add_output(exprs[node].back(), use.layout, node);
      region.accesses.back().reach = element_count(operation.shape);
      region.accesses.back().offset_slot = use.offset_node;
    }
  }
  return regions;
}

}  // namespace tenure::engine
