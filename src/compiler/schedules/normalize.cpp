#include <algorithm>
#include <cstdlib>
#include <utility>

#include "compiler/schedules/region.hpp"

namespace tenure::schedules {
namespace {

/// The access whose memory order decides the loop order. For a map it is the output, because a schedule can stage a
/// transposed read but not a transposed write. Otherwise it is the access that moves the most bytes.
const Access& leading_access(const Region& region) {
  if (region.mask_of(AxisRole::Row) == 0 || find_attention(region)) return region.accesses[region.outputs[0].access];
  const auto bytes = [&](const Access& access) {
    if (access.kind == AccessKind::Position) return std::int64_t{0};
    return region.count_of(access.layout.moving_axes()) * static_cast<std::int64_t>(itemsize(access.dtype));
  };
  return *std::ranges::max_element(region.accesses, {}, bytes);
}

/// The axes that are still needed. A row or nested axis that is no longer reduced becomes an outer axis, or is dropped.
AxisList live_axes(Region& region) {
  AxisMask nested = 0;
  bool uses_row = false;
  for (const Expr& expr : region.exprs) {
    nested |= expr.nested_axes;
    uses_row = uses_row || expr.reduces_row() || expr.kind == ExprKind::Scan || expr.kind == ExprKind::Attention;
  }
  const AxisMask written = region.accesses[region.outputs[0].access].layout.moving_axes();
  AxisList live;
  for (std::size_t axis = 0; axis < region.axes.size(); ++axis) {
    AxisRole& role = region.axes[axis].role;
    if (role == AxisRole::Row && !uses_row) {
      if (!has_axis(written, axis)) continue;
      role = AxisRole::Outer;
    }
    const bool is_inner = role == AxisRole::Nested || role == AxisRole::Depth;
    if (region.axes[axis].extent > 1 && (!is_inner || has_axis(nested, axis))) live.push_back(axis);
  }
  return live;
}

bool can_merge(const Region& region, std::size_t outer, std::size_t inner) {
  const Axis& axis = region.axes[inner];
  if (axis.role != region.axes[outer].role || axis.role == AxisRole::Nested) return false;
  if (region.order.by_lines && axis.role == AxisRole::Row && inner == region.axes_of(AxisRole::Row).back())
    return false;
  return std::ranges::all_of(region.accesses, [&](const Access& access) {
    return access.layout.stride(outer) == access.layout.stride(inner) * axis.extent;
  });
}

}  // namespace

Region prune(Region region) {
  ExprList roots;
  for (const Output& output : region.outputs) roots.push_back(output.expr);
  const std::vector<bool> needed = needed_for(region, roots, [](ExprId) { return false; });

  Region result{region.axes, {}, {}, {}, region.chunk_length, region.order, region.depth_order};
  result.accesses.reserve(region.accesses.size());
  result.exprs.reserve(region.exprs.size());
  ExprList renamed(region.exprs.size());
  for (ExprId id = 0; id < region.exprs.size(); ++id) {
    if (!needed[id]) continue;
    Expr& expr = region.exprs[id];
    for (ExprId& operand : expr.operands) operand = renamed[operand];
    if (expr.has_access()) {
      result.accesses.push_back(region.accesses[expr.source]);
      expr.source = result.accesses.size() - 1;
    }
    renamed[id] = result.add(std::move(expr));
  }
  for (const Output& output : region.outputs) {
    result.outputs.push_back({renamed[output.expr], result.accesses.size()});
    result.accesses.push_back(region.accesses[output.access]);
  }
  return result;
}

Region normalize(Region region) {
  region = prune(std::move(region));
  AxisList order = live_axes(region);
  const ir::Layout& leading = leading_access(region).layout;
  const ir::Layout& written = region.accesses[region.outputs[0].access].layout;
  // An access that is broadcast along an outer axis, like an operand of a matrix product, cannot order the outer axes.
  const bool leads_outer_axes = (written.moving_axes() & region.mask_of(AxisRole::Outer) & ~leading.moving_axes()) == 0;
  // The strides of a scatter do not say where it writes.
  if (region.exprs[region.outputs[0].expr].kind != ExprKind::Scatter) {
    std::ranges::stable_sort(order, {}, [&](std::size_t axis) {
      const AxisRole role = region.axes[axis].role;
      const bool keeps_place =
          role == AxisRole::Nested || role == AxisRole::Depth || (role == AxisRole::Row && region.order.affects_bits());
      if (keeps_place) return std::pair(role, std::int64_t{0});
      return std::pair(role,
                       -std::abs((role == AxisRole::Outer && !leads_outer_axes ? written : leading).stride(axis)));
    });
  }

  // For each new axis, the old one whose strides it takes. A region with one row has no outer axis to take them from.
  std::vector<Axis> axes;
  AxisList sources;
  if (order.empty() || region.axes[order[0]].role != AxisRole::Outer) {
    axes.push_back({1, AxisRole::Outer});
    sources.push_back(region.axes.size());
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (i > 0 && can_merge(region, order[i - 1], order[i])) {
      axes.back().extent *= region.axes[order[i]].extent;
      sources.back() = order[i];
    } else {
      axes.push_back(region.axes[order[i]]);
      sources.push_back(order[i]);
    }
  }

  for (Access& access : region.accesses) {
    Shape strides;
    for (const std::size_t source : sources) {
      strides.push_back(source < region.axes.size() ? access.layout.stride(source) : 0);
    }
    access.layout.strides = strides;
  }
  for (Expr& expr : region.exprs) {
    const AxisMask old_axes = std::exchange(expr.nested_axes, 0);
    for (std::size_t axis = 0; axis < sources.size(); ++axis) {
      if (has_axis(old_axes, sources[axis])) expr.nested_axes |= axis_bit(axis);
    }
  }
  region.axes = std::move(axes);
  return region;
}

}  // namespace tenure::schedules
