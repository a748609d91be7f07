#include "engine/fusion/pieces.hpp"

#include <algorithm>

namespace tenure::engine {
namespace {

using schedules::Access;
using schedules::AccessKind;
using schedules::Expr;
using schedules::ExprId;
using schedules::ExprKind;
using schedules::Region;

/// The index at which a piece starts. Nothing unless it is elementwise work that fills a box of that shape.
std::optional<Shape> corner_of(const Region& piece, const Shape& shape) {
  const auto is_elementwise = [](const Expr& expr) {
    return expr.kind == ExprKind::Access || expr.kind == ExprKind::Scalar || expr.kind == ExprKind::Apply;
  };
  const Access& written = piece.accesses[piece.outputs[0].access];
  if (piece.axes.size() != shape.size() || written.offset_slot || !std::ranges::all_of(piece.exprs, is_elementwise))
    return std::nullopt;
  const ir::Layout packed = ir::packed_layout(shape);
  Shape corner = shape;
  std::int64_t rest = written.layout.offset;
  for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
    const std::int64_t extent = piece.axes[axis].extent;
    corner[axis] = rest % shape[axis];
    if (corner[axis] + extent > shape[axis] || (extent > 1 && written.layout.stride(axis) != packed.stride(axis)))
      return std::nullopt;
  }
  return corner;
}

/// Adds to a region the value of one of its reads.
class Inliner {
 public:
  Inliner(Region& region, ir::Layout read, const Shape& shape)
      : region_(region), read_(std::move(read)), shape_(shape) {
    for (const schedules::Axis& axis : region.axes) extents_.push_back(axis.extent);
  }

  std::optional<ExprId> value_of(std::span<const Region> pieces) {
    std::optional<ExprId> value;
    for (const Region& given : pieces) {
      const Region piece = schedules::prune(given);
      const std::optional<Shape> corner = corner_of(piece, shape_);
      if (!corner) return std::nullopt;
      // Along each axis that the piece does not fill: the way from the element that is read to the nearest in the
      // piece.
      std::vector<std::pair<std::size_t, ExprId>> moves;
      std::optional<ExprId> is_inside;
      for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
        if (piece.axes[axis].extent == shape_[axis]) continue;
        ir::Layout along;
        along.set_stride(axis, 1);
        const ExprId index = region_.add_value_of({AccessKind::Position, index_, moved(along, *corner)});
        const ExprId nearest =
            apply(ir::Op::Minimum, index_,
                  {apply(ir::Op::Maximum, index_, {index, number(0)}), number(piece.axes[axis].extent - 1)});
        moves.emplace_back(axis, apply(ir::Op::Sub, index_, {nearest, index}));
        const ExprId is_same = apply(ir::Op::Equal, bool_, {nearest, index});
        is_inside = is_inside ? apply(ir::Op::And, bool_, {*is_inside, is_same}) : is_same;
      }
      const ExprId own = add_piece(piece, *corner, moves);
      value = value && is_inside ? apply(ir::Op::Select, region_.exprs[own].dtype, {*is_inside, own, *value}) : own;
    }
    return has_strides_ ? value : std::nullopt;
  }

 private:
  ExprId apply(ir::Op op, DType dtype, schedules::ExprList operands) {
    return region_.add({.dtype = dtype, .operands = std::move(operands), .op = op});
  }
  ExprId number(std::int64_t value, std::optional<DType> dtype = std::nullopt) {
    return region_.add_value_of({AccessKind::Position, dtype.value_or(index_), {{}, value}});
  }

  /// A layout over a piece as one over the region's axes.
  ir::Layout moved(ir::Layout layout, const Shape& corner) {
    for (std::size_t axis = 0; axis < corner.size(); ++axis) layout.offset -= corner[axis] * layout.stride(axis);
    const std::optional<ir::Layout> both = ir::compose(extents_, read_, shape_, layout);
    has_strides_ = has_strides_ && both;
    return both.value_or(ir::Layout());
  }

  /// Outside the piece, its reads are those of its nearest element.
  ExprId add_piece(const Region& piece, const Shape& corner, const std::vector<std::pair<std::size_t, ExprId>>& moves) {
    schedules::ExprList renamed;
    for (Expr expr : piece.exprs) {
      for (ExprId& operand : expr.operands) operand = renamed[operand];
      if (expr.kind == ExprKind::Access) {
        Access access = piece.accesses[expr.source];
        for (const auto& [axis, move] : moves) {
          if (access.kind != AccessKind::Read || access.layout.stride(axis) == 0) continue;
          const ExprId steps = index_ == int64 ? move : apply(ir::Op::Cast, int64, {move});
          const std::int64_t stride = access.layout.stride(axis);
          const ExprId offset = stride == 1 ? steps : apply(ir::Op::Mul, int64, {steps, number(stride, int64)});
          expr.operands = {expr.operands.empty() ? offset : apply(ir::Op::Add, int64, {expr.operands[0], offset})};
          expr.kind = ExprKind::Gather;
        }
        access.layout = moved(access.layout, corner);
        expr.source = region_.accesses.size();
        region_.accesses.push_back(std::move(access));
      }
      renamed.push_back(region_.add(std::move(expr)));
    }
    return renamed[piece.outputs[0].expr];
  }

  Region& region_;
  const ir::Layout read_;
  const Shape& shape_;
  const DType index_ = ir::position_dtype(std::ranges::max(shape_));
  Shape extents_;
  bool has_strides_ = true;
};

}  // namespace

std::optional<Region> with_pieces_inlined(const Region& reader, std::size_t slot, const Shape& shape,
                                          std::span<const Region> pieces) {
  Region region = reader;
  region.exprs.clear();
  schedules::ExprList renamed;
  for (Expr expr : reader.exprs) {
    for (ExprId& operand : expr.operands) operand = renamed[operand];
    const Access* access = expr.has_access() ? &reader.accesses[expr.source] : nullptr;
    if (access == nullptr || access->kind != AccessKind::Read || access->slot != slot) {
      renamed.push_back(region.add(std::move(expr)));
      continue;
    }
    if (expr.kind == ExprKind::Gather || access->offset_slot) return std::nullopt;
    const std::optional<ExprId> value = Inliner(region, access->layout, shape).value_of(pieces);
    if (!value) return std::nullopt;
    renamed.push_back(*value);
  }
  for (schedules::Output& output : region.outputs) output.expr = renamed[output.expr];
  return schedules::prune(std::move(region));
}

}  // namespace tenure::engine
