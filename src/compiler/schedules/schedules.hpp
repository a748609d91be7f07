#pragma once

#include "compiler/schedules/launch.hpp"

// The schedules, which each map a region onto a device, and the tests by which launch.cpp chooses among them.

namespace tenure::schedules {

/// Each schedule has two versions around the same fused body: `loops` for the CPU, where a group is one thread's task
/// and runs loops over vectors, and `groups` for GPUs, where the items of a group run in parallel.
struct SchedulePair {
  Schedule loops;
  Schedule groups;

  const Schedule& on(const ir::Target& target) const { return target.has_groups() ? groups : loops; }
};

/// Lanes lie along the innermost outer axis, and each walks its own row, if there is one.
extern const SchedulePair map_schedule;
/// A map that stages transposed reads, those that are contiguous along another axis than the output, through tiles.
extern const SchedulePair transpose_schedule;
/// Lanes lie along the row, and their partial results are combined.
extern const SchedulePair row_schedule;
/// Lanes lie along the innermost outer axis, and walk a long row together. One pass only.
extern const SchedulePair column_schedule;
/// A scan with lanes along the row.
extern const SchedulePair scan_schedule;

/// Whether the transpose schedule suits a normalised region.
bool wants_tiles(const Region& region, const ir::Target& target);
/// A loop schedule that combines a Scatter's values without an atomic for each, or null if none suits the region.
const Schedule* scatter_schedule_for(const Region& region, const ir::Target& target);

/// Whether a row or chunk of this length is so short that the column schedule's items would do little but combine their
/// results.
bool starves_column_groups(const ir::ReductionOrder& order, std::int64_t length, const ir::Target& target);

/// The longest contiguous row that stays on chip between the passes of one kernel.
std::int64_t max_resident_row(const ir::Target& target);

/// How long the chunks of a region's row should be. At least the row's length means one chunk.
std::int64_t row_chunk_length(const Region& region, const ir::Target& target);
std::int64_t column_chunk_length(const Region& region, const ir::Target& target);
std::int64_t scan_chunk_length(const ir::Target& target);

/// The lanes of an item's widest access on a GPU, which is also SPIR-V's longest vector.
inline constexpr int group_vector_lanes = 4;

/// For a target without groups: whether a map does better with the length of its lines compiled in.
bool has_short_lines(const Region& region, const ir::Target& target);
extern const Schedule short_lines_schedule;

/// Whether a map inverts so many elements of a field that it should share the inversions.
bool has_many_inversions(const Region& region);
extern const SchedulePair inversion_schedule;

}  // namespace tenure::schedules
