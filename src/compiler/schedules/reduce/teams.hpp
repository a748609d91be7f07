#pragma once

#include "compiler/schedules/reduce/reducer.hpp"

// Helpers for the group (GPU) schedules: vector widths, group sizes, and teams. These schedules avoid divergent
// branches: an out-of-range item keeps running with its accesses masked, so that every item reaches every barrier and
// shuffle.

namespace tenure::schedules {

int default_group_size(const ir::Target& target);
/// Whether the body is cheap enough to unroll, so that an item has more loads in flight.
bool is_light(const Region& region);
/// Lowers the occupancy target of a light kernel. Otherwise its compiler would save registers by issuing one load at a
/// time.
void allow_many_registers();
/// The least power of two that is at least `count`, within the bounds.
int power_of_two_for(std::int64_t count, int low, int high);

/// Whether every vector of the access along `axis` starts on a multiple of its size.
bool is_aligned(const Region& region, const Access& access, std::size_t axis);
/// The widest vectors that all accesses allow along `axis`.
int aligned_lanes(const Region& region, std::size_t axis);

/// The vector at `position` within `axes`, masked from `end` on.
Point vector_at(const Point& start, const AxisList& axes, const tracing::Value& position, const tracing::Value& end,
                int lanes);

/// For the schedules in which a team of neighbouring items shares one chunk of one row: sets the lanes.
void tune_row_vectors(Launch& launch, const ir::Target& target);
/// Sets the team, and the group's size and count.
void configure_teams(Launch& launch, const ir::Target& target, int team);

/// An item's position within a schedule of teams.
struct TeamMember {
  TeamMember(const Frame& frame, const Tuning& tuning);

  /// This member's vector in step number `turn`, counted from the position `start`. Each step advances by `stride`.
  Point vector(const tracing::Value& start, int turn) const;
  /// The same member, for row `number` of its team's rows. The row has no mask: a row past the end repeats the last
  /// one.
  TeamMember in_row(int number) const;

  tracing::Value item;
  /// The item's index within its team.
  tracing::Value rank;
  tracing::Value chunk;
  /// A point with the row's outer coordinates and the chunk.
  Point row;
  /// The part of the row to process, which is uniform over the group.
  Range range;
  /// The elements that the team covers in one step, with one vector for each member.
  int stride;
  int lanes;
  /// See `Tuning::follows_positions`.
  bool follows_positions;
  /// The index of the team's first row among all rows.
  tracing::Value position;
  /// False for a row past the end that only repeats the last, whose results must not be stored. `row`'s mask applies
  /// too.
  tracing::Value has_own_row = true;
};

/// How many of a team's items lie in one subgroup, and so can exchange values without shared memory.
int subgroup_span(const Tuning& tuning);

}  // namespace tenure::schedules
