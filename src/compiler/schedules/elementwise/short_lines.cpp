// A CPU schedule for a map whose innermost axis is short, such as the coordinates of points in space. The length of
// these lines is compiled in, so each takes a few whole vectors, with no mask and no inner loop.
#include <algorithm>
#include <bit>

#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

constexpr std::int64_t max_lanes = 8;

/// Splits a line into vectors whose lengths are powers of two, and returns those lengths.
std::vector<int> pieces_of(std::int64_t length) {
  std::vector<int> pieces;
  for (; length > 0; length -= pieces.back())
    pieces.push_back(static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::min(length, max_lanes)))));
  return pieces;
}

void configure_short_lines(Launch& launch, const ir::Target& /*target*/) {
  const Region& region = launch.region;
  const std::int64_t length = region.axes.back().extent;
  const std::int64_t lines_per_task = task_elements / length;
  launch.tuning.fixed_axes |= axis_bit(region.axes.size() - 1);
  launch.group_count = ceil_div(region.count_of(AxisRole::Outer) / length, lines_per_task);
  launch.parameters = {lines_per_task};
}

void trace_short_lines(const Frame& frame, const Tuning& /*tuning*/) {
  const Region& region = frame.region();
  const std::size_t inner = region.axes.size() - 1;
  const AxisList axes = axes_in(axis_bit(inner) - 1);
  ExprList results;
  for (const Output& output : region.outputs) results.push_back(output.expr);

  const Value& lines_per_task = frame.parameter(0);
  const Value begin = tracing::group_id(frame.index()) * lines_per_task;
  const Range lines{begin, lesser(begin + lines_per_task, frame.count(axes))};
  for_each_vector(Point(frame), axes, lines, {.lanes = 1}, [&](Point& line, const Value& /*position*/) {
    line.prepare(results);
    int first = 0;
    for (const int lanes : pieces_of(region.axes[inner].extent)) {
      line.at(inner, first).across(inner, lanes).store(region.outputs);
      first += lanes;
    }
  });
}

}  // namespace

bool has_short_lines(const Region& region, const ir::Target& target) {
  constexpr std::int64_t max_line = 31;
  constexpr std::int64_t max_unrolled_cost = 144;
  if (region.axes.size() < 2 || region.axes_of(AxisRole::Outer).size() != region.axes.size()) return false;
  const std::int64_t length = region.axes.back().extent;
  // Work that fits in a single task is not worth compiling a kernel for each length.
  if (length > max_line || region.count_of(AxisRole::Outer) <= task_elements) return false;
  if (body_cost(region) * std::ssize(pieces_of(length)) > max_unrolled_cost) return false;
  const auto picks = [](const Expr& expr) { return expr.kind == ExprKind::Gather || expr.kind == ExprKind::Scatter; };
  if (length <= max_picked_line && std::ranges::any_of(region.exprs, picks)) return true;
  return !target.cheap_masks && length % max_lanes != 0;
}

const Schedule short_lines_schedule = {"short lines", configure_short_lines, trace_short_lines};

}  // namespace tenure::schedules
