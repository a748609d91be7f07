#pragma once

#include "compiler/schedules/reduce/reducer.hpp"

// What the group schedules share. Their code has few branches: an item that is out of range keeps running with its
// accesses masked, so that every item reaches every barrier and exchange.

namespace tenure::schedules {

int default_group_size(const ir::Target& target);
/// Whether an item can afford several copies of the body, to have more reads in flight.
bool is_light(const Region& region);
/// For a light kernel, whose compiler would otherwise save registers by waiting for one read at a time.
void allow_many_registers();
/// The least power of two that is at least `count`, within the bounds.
int power_of_two_for(std::int64_t count, int low, int high);

/// Whether every vector of the access along `axis` starts on a multiple of its size.
bool is_aligned(const Region& region, const Access& access, std::size_t axis);
/// The widest vectors that all accesses allow along `axis`.
int aligned_lanes(const Region& region, std::size_t axis);

/// The vector at `position` within `axes`, masked from `end` on.
Point vector_at(const Point& start, const AxisList& axes, const trace::Value& position, const trace::Value& end, int lanes);

/// For the schedules in which a team of neighbouring items shares one chunk of one row: sets the lanes.
void tune_row_vectors(Launch& launch);
/// Sets the team, and the group's size and count.
void configure_teams(Launch& launch, const ir::Target& target, int team);

/// An item's place in such a schedule.
struct TeamMember {
  TeamMember(const Frame& frame, const Tuning& tuning);

  /// The member's vector in the `turn`th stretch of the row from `start` on.
  Point vector(const trace::Value& start, int turn) const;
  /// The same member in one of its team's rows, with no mask: a row past the end repeats the last.
  TeamMember in_row(int number) const;

  trace::Value item;
  /// Within the team.
  trace::Value rank;
  trace::Value chunk;
  /// Has the outer coordinates and the chunk.
  Point row;
  /// The same for the whole group.
  Range range;
  /// The elements that the team covers with one vector each.
  int stretch;
  int lanes;
  /// Of the team's first row, among all.
  trace::Value position;
  /// Whether results may be stored, as far as `row`'s mask allows.
  trace::Value has_own_row = true;
};

/// The items of a team that can exchange values without shared memory.
int subgroup_span(const Tuning& tuning);

}  // namespace tenure::schedules
