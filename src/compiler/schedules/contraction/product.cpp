#include "compiler/schedules/contraction/product.hpp"

#include <algorithm>
#include <bit>

namespace tenure::schedules {
namespace {

/// More operands of a Reduce than this are read where the term needs them.
constexpr std::size_t max_staged = 3;

AxisMask result_axes(const Region& region) { return region.mask_of(AxisRole::Outer) | region.mask_of(AxisRole::Row); }

/// The largest parts of a Reduce's term that move along the depth, and along no axis but the `allowed`.
ExprList staged_parts(const Region& region, ExprId term, AxisMask allowed, const ExprList& taken) {
  const std::vector<AxisMask> varying = varying_axes(region);
  const auto is_part = [&](ExprId id) { return (varying[id] & ~allowed) == 0; };
  const auto is_known = [&](ExprId id) { return is_part(id) || std::ranges::count(taken, id) > 0; };
  const std::vector<bool> needed = needed_for(region, {term}, is_known);
  ExprList parts;
  for (ExprId id = 0; id < needed.size() && parts.size() < max_staged; ++id) {
    const bool moves = (varying[id] & region.mask_of(AxisRole::Depth)) != 0;
    if (needed[id] && moves && is_part(id) && std::ranges::count(taken, id) == 0) parts.push_back(id);
  }
  return parts;
}

ir::ProductShape sizes_of(const Region& region) {
  const auto [rows, columns] = sides_of(region);
  return {region.count_of(result_axes(region) & ~rows & ~columns), region.count_of(rows),
          region.count_of(AxisRole::Depth), region.count_of(columns)};
}

bool suits_small_matrices(const Region& region, const ir::Target& target) {
  const Expr& sum = region.exprs[find_tiled(region).value()];
  return target.has_groups() && sum.kind == ExprKind::Dot && !is_narrow_float(region.exprs[sum.operands[0]].dtype) &&
         has_small_matrices(sizes_of(region));
}

}  // namespace

const SchedulePair tile_schedule = {{"tiles", configure_tile_loops, trace_tile_loops},
                                    {"tiles", configure_tile_groups, trace_tile_groups}};
const SchedulePair attention_schedule = {{"attention", configure_attention_loops, trace_attention_loops},
                                         {"attention", configure_attention_groups, trace_attention_groups}};

Product::Product(const Region& region, const Tiling& tiling)
    : sum(find_tiled(region)),
      left{{}, axes_in(tiling.rows), region.axes_of(AxisRole::Depth)},
      right{{}, axes_in(tiling.columns), left.depth} {
  const AxisMask tiled = tiling.rows | tiling.columns | tiling.value_columns;
  const AxisMask others = (region.mask_of(AxisRole::Outer) | region.mask_of(AxisRole::Chunk)) & ~tiled;
  batch = axes_in(others);
  if (const std::optional<ExprId> attention = find_attention(region))
    values = {{region.exprs[*attention].operands[1]}, axes_in(tiling.value_columns), right.lines};
  if (!sum) return;
  const Expr& expr = region.exprs[*sum];
  is_dot = expr.kind == ExprKind::Dot;
  if (is_dot) {
    const std::vector<AxisMask> varying = varying_axes(region);
    const bool is_swapped =
        (varying[expr.operands[0]] & tiling.columns) != 0 || (varying[expr.operands[1]] & tiling.rows) != 0;
    left.exprs = {expr.operands[is_swapped ? 1 : 0]};
    right.exprs = {expr.operands[is_swapped ? 0 : 1]};
    return;
  }
  const AxisMask common = others | region.mask_of(AxisRole::Depth);
  left.exprs = staged_parts(region, expr.operands[0], common | tiling.rows, {});
  right.exprs = staged_parts(region, expr.operands[0], common | tiling.columns, left.exprs);
}

std::pair<AxisMask, AxisMask> sides_of(const Region& region) {
  const Expr& sum = region.exprs[find_tiled(region).value()];
  const AxisMask results = result_axes(region);
  if (sum.kind == ExprKind::Dot) {
    const std::vector<AxisMask> varying = varying_axes(region);
    const AxisMask first = varying[sum.operands[0]] & results;
    const AxisMask second = varying[sum.operands[1]] & results;
    return {first & ~second, second & ~first};
  }
  std::vector<AxisMask> reads;
  for (const std::size_t access : reads_behind(region, sum.operands)) {
    const AxisMask moving = region.accesses[access].layout.moving_axes();
    if ((moving & sum.nested_axes) != 0) reads.push_back(moving & results);
  }
  Shape extents;
  for (const Axis& axis : region.axes) extents.push_back(axis.extent);
  const auto [first, second] = split_between(reads, extents);
  if (second != 0 || std::popcount(first) < 2) return {first, second};
  // The terms have been stored, and nothing is left to reuse.
  return {first & ~std::bit_floor(first), std::bit_floor(first)};
}

void choose_sides(const Region& region, Tiling& tiling) {
  auto [rows, columns] = sides_of(region);
  const AxisMask row = region.mask_of(AxisRole::Row);
  if (row != 0 ? (rows & row) != 0 : rows > columns) std::swap(rows, columns);
  tiling.rows = rows;
  tiling.columns = row != 0 ? row : columns;
}

void choose_attention_sides(const Region& region, Tiling& tiling) {
  const std::vector<AxisMask> varying = varying_axes(region);
  const ExprList& operands = region.exprs[find_attention(region).value()].operands;
  const AxisMask outer = region.mask_of(AxisRole::Outer);
  tiling.columns = region.mask_of(AxisRole::Row);
  tiling.rows = outer & varying[operands[0]] & ~varying[operands[1]];
  tiling.value_columns = std::bit_floor(outer & varying[operands[1]] & ~varying[operands[0]]);
  if (const std::optional<ExprId> sum = find_tiled(region)) {
    for (const ExprId factor : region.exprs[*sum].operands)
      tiling.rows &= (varying[factor] & tiling.columns) != 0 ? ~varying[factor] : outer;
  }
}

bool has_lines_along_row(const Region& region) {
  const auto [first, second] = sides_of(region);
  return ((first | second) & region.mask_of(AxisRole::Row)) != 0;
}

AxisMask reduced_columns(const Region& region, const ir::Target& target) {
  const AxisMask row = region.mask_of(AxisRole::Row);
  const auto [first, second] = sides_of(region);
  const AxisMask columns = row & (region.count_of(row & first) > region.count_of(row & second) ? first : second);
  return target.has_groups() ? columns : std::bit_floor(columns);
}

std::vector<std::size_t> reads_behind(const Region& region, const ExprList& exprs) {
  const std::vector<bool> needed = needed_for(region, exprs, [](ExprId) { return false; });
  std::vector<std::size_t> reads;
  for (ExprId id = 0; id < needed.size(); ++id) {
    const Expr& expr = region.exprs[id];
    if (needed[id] && expr.has_access() && region.accesses[expr.source].kind == AccessKind::Read)
      reads.push_back(expr.source);
  }
  return reads;
}

bool is_along_depth(const Region& region, const Operand& operand) {
  const std::vector<std::size_t> reads = reads_behind(region, operand.exprs);
  if (reads.empty() || operand.lines.empty()) return true;
  const auto size = [&](std::size_t read) { return region.count_of(region.accesses[read].layout.moving_axes()); };
  const ir::Layout& layout = region.accesses[*std::ranges::max_element(reads, {}, size)].layout;
  const std::int64_t between_lines = std::abs(layout.stride(operand.lines.back()));
  const std::int64_t between_steps = std::abs(layout.stride(operand.depth.back()));
  // The windows of a convolution are contiguous both ways.
  if (between_lines == between_steps)
    return region.axes[operand.depth.back()].extent >= region.axes[operand.lines.back()].extent;
  return between_steps < between_lines;
}

int cost_above(const Region& region, const ExprList& roots, const ExprList& known) {
  const auto is_known = [&](ExprId id) { return std::ranges::count(known, id) > 0; };
  const std::vector<bool> needed = needed_for(region, roots, is_known);
  int cost = 0;
  for (ExprId id = 0; id < needed.size(); ++id) {
    const Expr& expr = region.exprs[id];
    if (!needed[id] || is_known(id) || expr.kind == ExprKind::Scalar) continue;
    cost += expr.kind == ExprKind::Apply ? op_cost(expr.op, expr.dtype)
            : expr.nested_axes != 0      ? static_cast<int>(max_short_row)
                                         : 1;
  }
  return cost;
}

ExprList results_of(const Region& region) {
  ExprList results;
  for (const Output& output : region.outputs) results.push_back(output.expr);
  return results;
}

Total::Total(ir::Type type) : plain_(tracing::Value(0).as(type)) {
  if (is_field(type.dtype)) unreduced_.emplace(type);
}

void Total::add(const tracing::Value& a, const tracing::Value& b) const {
  if (unreduced_) return unreduced_->add({{a, b}});
  const tracing::Value sum = plain_.get();
  plain_.set(is_float(sum.dtype()) ? multiply_add(a, b, sum) : a * b + sum);
}

std::int64_t count_of(const Region& region, const AxisList& axes) {
  std::int64_t count = 1;
  for (const std::size_t axis : axes) count *= region.axes[axis].extent;
  return count;
}

bool can_reduce_tiles(const Region& region, const ir::Target& target) {
  const std::vector<RowPass> passes = row_passes(region);
  const auto is_exact = [&](ExprId id) {
    const Expr& expr = region.exprs[id];
    return !is_field(expr.dtype) &&
           (!is_inexact(expr.dtype) || expr.reducer == ir::Reducer::Min || expr.reducer == ir::Reducer::Max);
  };
  // The reduced lines are a tile's columns. If they are a few of their operand's, as in pooling, most of it is padding.
  constexpr std::int64_t min_columns = 32;
  const AxisMask columns = reduced_columns(region, target);
  const auto [first, second] = sides_of(region);
  const bool fills_tiles =
      columns != 0 && (region.count_of(columns) >= min_columns || columns == first || columns == second);
  return passes.size() == 1 && std::ranges::all_of(passes[0].reductions, is_exact) && region.depth_order.chunks == 1 &&
         !region.depth_order.along_row && fills_tiles && !suits_small_matrices(region, target);
}

const Schedule& tile_schedule_for(const Region& region, const ir::Target& target) {
  return !region.is_chunked() && region.mask_of(AxisRole::Row) == 0 && suits_small_matrices(region, target)
             ? small_matrices_schedule
             : tile_schedule.on(target);
}

}  // namespace tenure::schedules
