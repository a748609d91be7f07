#include "compiler/schedules/reduce/teams.hpp"

#include <algorithm>
#include <bit>

#include "compiler/schedules/schedules.hpp"

namespace tenure::schedules {

using tracing::Value;

int default_group_size(const ir::Target& target) {
  return std::min(target.preferred_group_size, target.max_group_size);
}

bool is_light(const Region& region) { return body_cost(region) <= 64 && region.mask_of(AxisRole::Nested) == 0; }

void allow_many_registers() { tracing::current_kernel().resident_groups = 3; }

int power_of_two_for(std::int64_t count, int low, int high) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, low, high))));
}

bool is_aligned(const Region& region, const Access& access, std::size_t axis) {
  for (std::size_t other = 0; other < region.axes.size(); ++other) {
    if (other != axis && access.layout.stride(other) % group_vector_lanes != 0) return false;
  }
  return access.layout.stride(axis) == 1 && access.layout.offset % group_vector_lanes == 0;
}

int aligned_lanes(const Region& region, std::size_t axis) {
  const bool all_aligned = std::ranges::all_of(region.accesses, [&](const Access& access) {
    return access.kind == AccessKind::Position || access.layout.stride(axis) == 0 || is_aligned(region, access, axis);
  });
  return all_aligned && region.axes[axis].extent > 1 ? group_vector_lanes : 1;
}

Point vector_at(const Point& start, const AxisList& axes, const Value& position, const Value& end, int lanes) {
  return start.at(axes, position).across(axes.back(), lanes).only_if(position < end).only_first(end - position);
}

void tune_row_vectors(Launch& launch, const ir::Target& target) {
  const Region& region = launch.region;
  const ir::ReductionOrder& order = region.order;
  const AxisList row = region.axes_of(AxisRole::Row);
  // A vector must not cross the end of the row's innermost axis.
  const bool has_whole_vectors = row.size() == 1 || region.axes[row.back()].extent % group_vector_lanes == 0;
  const int aligned = has_whole_vectors ? aligned_lanes(region, row.back()) : 1;
  launch.tuning.lanes = aligned;
  if (!order.affects_bits()) return;

  // The lanes decide the order of the additions, so they are those that a packed tensor of this shape would get. A
  // small one gets a single lane, since slices of changing lengths would otherwise need twice as many kernels.
  const std::int64_t length = region.count_of(AxisRole::Row);
  const bool rows_are_aligned =
      length % group_vector_lanes == 0 || (order.rows == 1 && length > max_resident_row(target));
  const bool has_vectors = order.along_row && rows_are_aligned && order.rows * length > ir::max_small_elements;
  launch.tuning.lanes = has_vectors ? group_vector_lanes : 1;
  launch.tuning.follows_positions = launch.tuning.lanes > aligned;
}

void configure_teams(Launch& launch, const ir::Target& target, int team) {
  Tuning& tuning = launch.tuning;
  tuning.team = std::min(team, target.max_group_size);
  tuning.group_size = std::max(tuning.team, default_group_size(target));
  launch.group_count =
      ceil_div(launch.region.count_of(AxisRole::Outer), std::int64_t{tuning.group_size} / tuning.team * tuning.rows) *
      launch.region.count_of(AxisRole::Chunk);
}

TeamMember::TeamMember(const Frame& frame, const Tuning& tuning)
    : item(tracing::item_id(frame.index())),
      rank(item & (tuning.team - 1)),
      row(frame),
      stride(tuning.team * tuning.lanes),
      lanes(tuning.lanes),
      follows_positions(tuning.follows_positions) {
  const AxisList outer = frame.region().axes_of(AxisRole::Outer);
  const Value group = tracing::group_id(frame.index());
  const int teams = tuning.group_size / tuning.team;
  // Number the groups so that those which read the same chunk of a shared operand run at the same time.
  const Value blocks = (frame.count(outer) + (teams * tuning.rows - 1)) / (teams * tuning.rows);
  const bool is_blocked = tuning.rows > 1 && frame.region().is_chunked();
  chunk = is_blocked ? group / blocks : group % frame.chunk_count();
  const Value block = is_blocked ? group % blocks : group / frame.chunk_count();
  position = (block * teams + (teams > 1 ? item / tuning.team : Value(0))) * tuning.rows;
  row = row.at(frame.region().axes_of(AxisRole::Chunk), chunk).at(outer, position);
  if (teams > 1 && tuning.rows == 1) row = row.only_if(position < frame.count(outer));
  range = frame.row_range(chunk);
}

TeamMember TeamMember::in_row(int number) const {
  // Clamp the row instead of masking it, so that the rows' loads of a shared operand are identical and get merged.
  const AxisList outer = row.frame().region().axes_of(AxisRole::Outer);
  const AxisList chunk_axes = row.frame().region().axes_of(AxisRole::Chunk);
  const Value count = row.frame().count(outer);
  TeamMember member = *this;
  member.has_own_row = position + number < count;
  member.row = Point(row.frame()).at(chunk_axes, chunk).at(outer, lesser(position + number, count - 1));
  return member;
}

Point TeamMember::vector(const Value& start, int turn) const {
  const AxisList axes = row.frame().region().axes_of(AxisRole::Row);
  const Value first = start + rank * lanes + turn * stride;
  if (!follows_positions) return vector_at(row, axes, first, range.end, lanes);
  return row.at_each(axes, first, lanes).only_if(first < range.end).only_first(range.end - first);
}

int subgroup_span(const Tuning& tuning) { return std::min(tuning.team, tracing::current_target().subgroup_size); }

}  // namespace tenure::schedules
