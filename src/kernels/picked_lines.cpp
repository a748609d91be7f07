// A loop schedule for a gather or a scatter of short lines, such as points in space. Their length is compiled in, so a
// line takes a few whole vectors: no mask, and no loop of its own.
#include <algorithm>
#include <bit>

#include "kernels/schedules.hpp"
#include "kernels/vector_loops.hpp"

namespace tenure::kernels {
namespace {

using dsl::Value;

void configure_picked_lines(Launch& launch, const ir::Target& /*target*/) {
  const Region& region = launch.region;
  const std::size_t inner = region.axes_of(AxisRole::Outer).back();
  const std::int64_t length = region.axes[inner].extent;
  const std::int64_t lines_per_task = task_elements / length;
  launch.tuning.fixed_axes |= axis_bit(inner);
  launch.group_count = ceil_div(region.count_of(AxisRole::Outer) / length, lines_per_task);
  launch.parameters = {lines_per_task};
}

void trace_picked_lines(const Frame& frame, const Tuning& /*tuning*/) {
  const Region& region = frame.region();
  const AxisList axes = region.axes_of(AxisRole::Outer);
  const std::int64_t length = region.axes[axes[1]].extent;
  ExprList results;
  for (const Output& output : region.outputs) results.push_back(output.expr);

  const Value& lines_per_task = frame.parameter(0);
  const Value begin = dsl::group_id(frame.index()) * lines_per_task;
  const Range lines{begin, lesser(begin + lines_per_task, frame.extent(axes[0]))};
  for_each_position(Point(frame), {axes[0]}, lines, [&](Point& line) {
    line.prepare(results);
    for (std::int64_t first = 0; first < length;) {
      const auto lanes = static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(length - first)));
      line.at(axes[1], first).across(axes[1], lanes).store(region.outputs);
      first += lanes;
    }
  });
}

}  // namespace

bool picks_short_lines(const Region& region) {
  constexpr int max_body_cost = 48;
  const AxisList axes = region.axes_of(AxisRole::Outer);
  if (axes.size() != 2 || region.axes.size() != 2 || region.axes[axes[1]].extent > max_picked_line) return false;
  // A single task is not worth a kernel for each length.
  if (region.count_of(AxisRole::Outer) <= task_elements || body_cost(region) > max_body_cost) return false;
  return std::ranges::any_of(
      region.exprs, [](const Expr& expr) { return expr.kind == ExprKind::Gather || expr.kind == ExprKind::Scatter; });
}

const Schedule picked_lines_schedule = {"picked lines", configure_picked_lines, trace_picked_lines};

}  // namespace tenure::kernels
