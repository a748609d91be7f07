#include "compiler/schedules/contraction/split.hpp"

#include <algorithm>

#include "compiler/schedules/contraction/product.hpp"

namespace tenure::schedules {
namespace {

/// Has `partials` store the tiled reduction over `axes`, outermost first, and returns the read of it.
Access store_sum(Region& partials, const AxisList& axes, const NewSlot& new_slot) {
  const ExprId sum = find_tiled(partials).value();
  Access read{AccessKind::Read, partials.exprs[sum].dtype};
  std::int64_t count = 1;
  for (std::size_t i = axes.size(); i-- > 0;) {
    const std::int64_t extent = partials.axes[axes[i]].extent;
    read.layout.set_stride(axes[i], extent > 1 ? count : 0);
    count *= extent;
  }
  read.slot = new_slot(read.dtype, count);
  partials.outputs.clear();
  partials.add_output(sum, read.layout, read.slot);
  partials = prune(std::move(partials));
  return read;
}

/// The region with `replace` giving the expression that stands for its tiled reduction.
Region with_sum_replaced(Region region, const std::function<ExprId(Region&)>& replace) {
  const ExprId sum = find_tiled(region).value();
  const std::vector<Expr> exprs = std::exchange(region.exprs, {});
  ExprList renamed;
  for (Expr expr : exprs) {
    for (ExprId& operand : expr.operands) operand = renamed[operand];
    renamed.push_back(renamed.size() == sum ? replace(region) : region.add(std::move(expr)));
  }
  for (Output& output : region.outputs) output.expr = renamed[output.expr];
  return region;
}

}  // namespace

SplitReduction split_off_product(const Region& region, const NewSlot& new_slot) {
  Region product = region;
  const AxisMask moving = varying_axes(region)[find_tiled(region).value()];
  AxisList axes;
  for (std::size_t axis = 0; axis < product.axes.size(); ++axis) {
    Axis& each = product.axes[axis];
    if (each.role != AxisRole::Outer && each.role != AxisRole::Row) continue;
    each = {has_axis(moving, axis) ? each.extent : 1};
    axes.push_back(axis);
  }
  const Access read = store_sum(product, axes, new_slot);
  return {std::move(product), with_sum_replaced(region, [&](Region& rest) { return rest.add_value_of(read); })};
}

SplitReduction split_depth(const Region& region, const NewSlot& new_slot) {
  const std::int64_t depth = region.count_of(AxisRole::Depth);
  Region partials = region;
  partials.chunk_length = round_up(ceil_div(depth, region.depth_order.chunks), slab_depth);
  const Axis chunks{ceil_div(depth, partials.chunk_length), AxisRole::Chunk};
  AxisList axes = region.axes_of(AxisRole::Outer);
  axes.insert(axes.begin(), partials.axes.size());
  partials.axes.push_back(chunks);
  const Access read = store_sum(partials, axes, new_slot);

  Region rest = with_sum_replaced(region, [&](Region& own) {
    return own.add({.kind = ExprKind::Reduce, .dtype = read.dtype, .operands = {own.add_value_of(read)}});
  });
  rest.axes.push_back({chunks.extent, AxisRole::Row});
  const ir::ReductionOrder& whole = region.depth_order;
  rest.order = {.rows = whole.rows, .columns = whole.rows, .along_row = false, .float_bytes = whole.float_bytes};
  return {std::move(partials), std::move(rest)};
}

std::optional<SplitReduction> split_tiled_row(const Region& region, const ir::Target& target, const NewSlot& new_slot) {
  const AxisMask row = region.mask_of(AxisRole::Row);
  const AxisMask columns = reduced_columns(region, target);
  Region lines = region;
  for (const std::size_t axis : axes_in(row & ~columns)) lines.axes[axis].role = AxisRole::Outer;

  // Chunks give the device several rounds of groups, and bound the work of each.
  constexpr std::int64_t side = 256;
  constexpr std::int64_t max_terms = 1 << 17;
  const std::int64_t length = region.count_of(columns);
  const std::int64_t wanted_groups = target.has_groups() ? 2048 : 8 * target.workers;
  const std::int64_t chunks = ceil_div(wanted_groups, ceil_div(lines.count_of(AxisRole::Outer), side));
  const std::int64_t longest = target.has_groups() ? max_terms / region.count_of(AxisRole::Depth) : length;
  const std::int64_t chunk = round_up(std::max(std::min(ceil_div(length, chunks), longest), 2 * side), side);
  if (chunk >= length && columns == row) return std::nullopt;

  SplitReduction split = split_reduction(lines, {chunk, true}, new_slot);
  for (const std::size_t axis : axes_in(row & ~columns)) split.rest.axes[axis].role = AxisRole::Row;
  return split;
}

}  // namespace tenure::schedules
