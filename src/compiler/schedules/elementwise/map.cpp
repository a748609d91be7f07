#include <algorithm>
#include <bit>

#include "compiler/schedules/reduce/teams.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/serial.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

/// The chunks of a scan are as independent as its rows.
AxisList parallel_axes(const Region& region) {
  AxisList axes = region.axes_of(AxisRole::Chunk);
  for (const std::size_t axis : region.axes_of(AxisRole::Outer)) axes.push_back(axis);
  return axes;
}

std::int64_t parallel_count(const Region& region) {
  return region.count_of(AxisRole::Chunk) * region.count_of(AxisRole::Outer);
}

void configure_map_loops(Launch& launch, const ir::Target& target) {
  const Region& region = launch.region;
  tune_vectors(launch, target, parallel_axes(region).back());
  narrow_for_picked_lines(launch);
  if (region.mask_of(AxisRole::Row) == 0) find_uncached(launch, target, parallel_axes(region).back());
  const std::int64_t row_length = std::min(region.count_of(AxisRole::Row), max_serial_row);
  // A multiple of every lane count, so that a mask is needed only at the end of a line (a run along the innermost
  // axis).
  const std::int64_t positions_per_task = round_up(task_elements / row_length, 64);
  launch.group_count = ceil_div(parallel_count(region), positions_per_task);
  launch.parameters = {positions_per_task};
}

void trace_map_loops(const Frame& frame, const Tuning& tuning) {
  const Value& positions_per_task = frame.parameter(0);
  const AxisList axes = parallel_axes(frame.region());
  const Value begin = tracing::group_id(frame.index()) * positions_per_task;
  const Range range{begin, lesser(begin + positions_per_task, frame.count(axes))};
  for_each_stored_vector(Point(frame), axes, range, tuning, [&](Point& point, const Value& /*position*/) {
    prefetch_streams(point, tuning);
    run_serially(point);
  });
}

/// The reads along a short, unrolled axis that an item can do as aligned vector loads.
std::vector<std::size_t> find_vector_rows(const Region& region, AxisMask fixed_axes) {
  std::vector<std::size_t> found;
  for (std::size_t id = 0; id < region.accesses.size(); ++id) {
    const Access& access = region.accesses[id];
    const auto has_vectors = [&](std::size_t axis) {
      return region.axes[axis].extent % group_vector_lanes == 0 && is_aligned(region, access, axis);
    };
    if (access.kind == AccessKind::Read && std::ranges::any_of(axes_in(fixed_axes), has_vectors)) found.push_back(id);
  }
  return found;
}

std::size_t widest_read_bytes(const Region& region) {
  std::size_t widest_bytes = 0;
  for (const Access& access : region.accesses) {
    if (access.kind == AccessKind::Read) widest_bytes = std::max(widest_bytes, itemsize(access.dtype));
  }
  return widest_bytes;
}

// A group covers a block of lines (runs along the innermost axis): `width` items along each line, by
// `group_size / width` lines.
void configure_map_groups(Launch& launch, const ir::Target& target) {
  const Region& region = launch.region;
  Tuning& tuning = launch.tuning;
  const std::size_t inner = parallel_axes(region).back();
  const std::int64_t line_length = region.axes[inner].extent;
  const bool has_loops = (region.mask_of(AxisRole::Row) | region.mask_of(AxisRole::Nested)) != 0;
  const bool is_plain = !has_loops && is_light(region);

  tuning.group_size = default_group_size(target);
  // Vectorise if the body has no loops, or only short and cheap ones. Otherwise having more items matters more.
  tuning.lanes = is_plain || (has_loops && region.count_of(AxisRole::Row) <= max_short_row && body_cost(region) <= 16)
                     ? aligned_lanes(region, inner)
                     : 1;
  tuning.vector_rows = find_vector_rows(region, tuning.fixed_axes);
  if (is_plain) {
    // Each item has several elements in flight, from different lines if possible. Stores then stay coalesced on short
    // lines, and the neighbouring lines that a stencil reads share the L1 cache.
    const bool has_lines_to_share = line_length <= 64 || parallel_count(region) / line_length >= 32;
    const bool takes_lines = tuning.lanes == 1 && has_lines_to_share && parallel_axes(region).size() > 1;
    (takes_lines ? tuning.rows : tuning.unroll) = tuning.lanes == 1 ? 4 : widest_read_bytes(region) >= 4 ? 1 : 2;
  }

  const std::int64_t per_item = std::int64_t{tuning.lanes} * tuning.unroll;
  const int width = power_of_two_for(ceil_div(line_length, per_item), 1, tuning.group_size);
  const std::int64_t groups_per_line = ceil_div(line_length, width * per_item);
  const std::int64_t lines_per_group = std::int64_t{tuning.group_size} / width * tuning.rows;
  launch.group_count = groups_per_line * ceil_div(parallel_count(region) / line_length, lines_per_group);
  launch.parameters = {std::countr_zero(static_cast<unsigned>(width)), groups_per_line};
}

void trace_map_groups(const Frame& frame, const Tuning& tuning) {
  AxisList lines = parallel_axes(frame.region());
  const std::size_t inner = lines.back();
  lines.pop_back();

  Value width = tuning.group_size;
  Value column = tracing::item_id(frame.index());
  Value block = tracing::group_id(frame.index());
  std::vector<Point> own_lines(static_cast<std::size_t>(tuning.rows), Point(frame));
  if (!lines.empty()) {
    const Value& log_width = frame.parameter(0);
    const Value& groups_per_line = frame.parameter(1);
    const Value lines_per_turn = width >> log_width;
    const Value block_of_lines = divide_sizes(block, groups_per_line);
    Value position = block_of_lines * tuning.rows * lines_per_turn + (column >> log_width);
    for (Point& line : own_lines) {
      line = line.at(lines, position).only_if(position < frame.count(lines));
      position = position + lines_per_turn;
    }
    width = Value(1) << log_width;
    column = column & (width - 1);
    block = block - block_of_lines * groups_per_line;
  }

  ExprList results;
  for (const Output& output : frame.region().outputs) results.push_back(output.expr);
  std::vector<Point> points;
  for (const Point& line : own_lines) {
    for (int turn = 0; turn < tuning.unroll; ++turn) {
      const Value position = ((block * tuning.unroll + turn) * width + column) * tuning.lanes;
      points.push_back(vector_at(line, {inner}, position, frame.extent(inner), tuning.lanes));
      if (tuning.unroll * tuning.rows > 1) points.back().start_reads(results);
    }
  }
  for (Point& point : points) run_serially(point);
}

}  // namespace

const SchedulePair map_schedule = {{"map", configure_map_loops, trace_map_loops},
                                   {"map", configure_map_groups, trace_map_groups}};

}  // namespace tenure::schedules
