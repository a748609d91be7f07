#include "compiler/schedules/region.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/format.hpp"

namespace tenure::schedules {
namespace {

std::string operation_name(const Expr& expr) {
  if (expr.kind == ExprKind::Gather) return "gather";
  if (expr.kind == ExprKind::Scatter) return "scatter";
  if (expr.kind == ExprKind::Dot) return "matmul";
  if (expr.kind == ExprKind::Attention) return "attention";
  if (expr.kind != ExprKind::Apply) {
    return formatted("{}{}", expr.kind == ExprKind::Scan ? "running " : "", ir::reducer_name(expr.reducer));
  }
  return ir::snake_case_name(expr.op);
}

}  // namespace

ExprId Region::add(Expr expr) {
  exprs.push_back(std::move(expr));
  return exprs.size() - 1;
}

ExprId Region::add_value_of(Access access) {
  accesses.push_back(std::move(access));
  return add({.kind = ExprKind::Access, .dtype = accesses.back().dtype, .source = accesses.size() - 1});
}

void Region::add_output(ExprId expr, ir::Layout layout, std::size_t slot) {
  accesses.push_back({AccessKind::Write, exprs[expr].dtype, std::move(layout), slot});
  outputs.push_back({expr, accesses.size() - 1});
}

AxisMask Region::mask_of(AxisRole role) const {
  AxisMask mask = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) mask |= axes[axis].role == role ? axis_bit(axis) : 0;
  return mask;
}

AxisList Region::axes_of(AxisRole role) const { return axes_in(mask_of(role)); }
std::int64_t Region::count_of(AxisRole role) const { return count_of(mask_of(role)); }

std::int64_t Region::count_of(AxisMask mask) const {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) count *= has_axis(mask, axis) ? axes[axis].extent : 1;
  return count;
}

AxisList axes_in(AxisMask mask) {
  AxisList list;
  for (std::size_t axis = 0; mask != 0; ++axis, mask >>= 1) {
    if ((mask & 1) != 0) list.push_back(axis);
  }
  return list;
}

std::vector<AxisMask> varying_axes(const Region& region) {
  const AxisMask row = region.mask_of(AxisRole::Row);
  std::vector<AxisMask> varying;
  varying.reserve(region.exprs.size());
  for (const Expr& expr : region.exprs) {
    AxisMask axes = expr.has_access() ? region.accesses[expr.source].layout.moving_axes() : 0;
    for (const ExprId operand : expr.operands) axes |= varying[operand];
    axes &= ~(expr.reduces_row() || expr.kind == ExprKind::Attention ? row : expr.nested_axes);
    varying.push_back(expr.kind == ExprKind::Scan ? axes | row : axes);
  }
  return varying;
}

std::vector<RowPass> row_passes(const Region& region) {
  std::vector<RowPass> passes;
  // For each expression, how many passes must end before it is known.
  std::vector<std::size_t> passes_before(region.exprs.size());
  for (ExprId id = 0; id < region.exprs.size(); ++id) {
    const Expr& expr = region.exprs[id];
    for (const ExprId operand : expr.operands) passes_before[id] = std::max(passes_before[id], passes_before[operand]);
    if (!expr.reduces_row()) continue;
    if (passes_before[id] == passes.size()) passes.emplace_back();
    RowPass& pass = passes[passes_before[id]++];
    pass.reductions.push_back(id);
    pass.values.insert(pass.values.end(), expr.operands.begin(), expr.operands.end());
  }
  if (passes.empty()) return passes;

  RowPass last;
  for (const Output& output : region.outputs) {
    if ((region.accesses[output.access].layout.moving_axes() & region.mask_of(AxisRole::Row)) == 0) continue;
    last.outputs.push_back(output);
    last.values.push_back(output.expr);
  }
  if (!last.outputs.empty()) passes.push_back(std::move(last));
  return passes;
}

std::vector<Output> outer_outputs(const Region& region) {
  std::vector<Output> outputs = region.outputs;
  std::erase_if(outputs, [&](const Output& output) {
    return (region.accesses[output.access].layout.moving_axes() & region.mask_of(AxisRole::Row)) != 0;
  });
  return outputs;
}

const Expr* find_scan(const Region& region) {
  const auto scan = std::ranges::find(region.exprs, ExprKind::Scan, &Expr::kind);
  return scan == region.exprs.end() ? nullptr : &*scan;
}

std::optional<ExprId> find_tiled(const Region& region) {
  const AxisMask depth = region.mask_of(AxisRole::Depth);
  for (ExprId id = 0; id < region.exprs.size(); ++id) {
    if ((region.exprs[id].nested_axes & depth) != 0) return id;
  }
  return std::nullopt;
}

std::optional<ExprId> find_attention(const Region& region) {
  const auto found = std::ranges::find(region.exprs, ExprKind::Attention, &Expr::kind);
  return found == region.exprs.end() ? std::nullopt : std::optional<ExprId>(found - region.exprs.begin());
}

int op_cost(ir::Op op, DType dtype) {
  using ir::Op;
  if (op == Op::Copy) return 0;
  if (op == Op::FieldInverse || op == Op::FieldPow) return 300;
  if (ir::op_class(op) == ir::OpClass::Field) return 0;
  if (is_field(dtype) && op == Op::Mul) return (field_of(dtype).is_montgomery() ? 3 : 8) * (2 * part_count(dtype) - 1);
  if (op == Op::ScaledMul || op == Op::SignificandMul) return 5;
  if (is_complex(dtype) && op_cost(op, float32) > 1) return op == Op::Div ? 20 : 70;
  if (op == Op::LogAddExp || op == Op::Gcd) return 70;
  if (op == Op::Threefry) return 30;
  if (op == Op::Modulus) return 10;
  if (op == Op::ClampIndex || op == Op::BadIndex) return 5;
  if (op == Op::Div || op == Op::Sqrt) return 3;
  if (op == Op::Pow || op == Op::IntegerPow || op == Op::FloorDivide || op == Op::Remainder) return 20;
  return ir::op_class(op) == ir::OpClass::Function ? 10 : 1;
}

int body_cost(const Region& region) {
  int cost = 0;
  for (const Expr& expr : region.exprs) cost += expr.kind == ExprKind::Apply ? op_cost(expr.op, expr.dtype) : 1;
  return cost;
}

std::string describe(const Region& region) {
  const auto extents = [&](AxisRole role) {
    Shape shape;
    for (const std::size_t axis : region.axes_of(role)) shape.push_back(region.axes[axis].extent);
    return joined(shape, " x ");
  };
  std::string text = "over " + extents(AxisRole::Outer);
  if (region.mask_of(AxisRole::Row) != 0) text += ", rows of " + extents(AxisRole::Row);
  if (region.mask_of(AxisRole::Depth) != 0) text += ", depth " + extents(AxisRole::Depth);
  if (region.is_chunked()) text += formatted(" in {} chunks", extents(AxisRole::Chunk));

  constexpr std::size_t max_shown = 24;
  std::vector<std::string> operations;
  for (const Expr& expr : region.exprs) {
    if (!expr.operands.empty()) operations.push_back(operation_name(expr));
  }
  if (operations.size() > max_shown) {
    operations[max_shown] = formatted("and {} more", operations.size() - max_shown);
    operations.resize(max_shown + 1);
  }
  return operations.empty() ? text : formatted("{}: {}", text, joined(operations));
}

}  // namespace tenure::schedules
