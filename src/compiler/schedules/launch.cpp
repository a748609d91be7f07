// Chooses the schedule for a region, and whether to cut its row into chunks.
#include "compiler/schedules/launch.hpp"

#include <algorithm>
#include <cstdlib>

#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

/// This many rows keep a GPU busy, even with one item for each.
constexpr std::int64_t many_rows = 1 << 16;

/// Calls `visit` for each access to memory that is made at every step along the row.
template <class Visit>
void for_each_row_access(const Region& region, Visit visit) {
  for (const Access& access : region.accesses) {
    const bool moves_along_row = (access.layout.moving_axes() & region.mask_of(AxisRole::Row)) != 0;
    if (access.kind != AccessKind::Position && moves_along_row) visit(access);
  }
}

/// Whether to vectorise along the row instead of along the innermost outer axis.
bool lanes_follow_row(const Region& region, const ir::Target& target) {
  const std::size_t row = region.axes_of(AxisRole::Row).back();
  const std::size_t column = region.axes_of(AxisRole::Outer).back();
  if (region.axes[column].extent == 1) return true;
  // Estimate a lane's cost as the distance in bytes to the next lane, up to one cache line.
  const auto cost_along = [&](std::size_t axis) {
    std::int64_t bytes = 0;
    for_each_row_access(region, [&](const Access& access) {
      const auto size = static_cast<std::int64_t>(itemsize(access.dtype));
      bytes +=
          std::min<std::int64_t>(std::abs(access.layout.stride(axis)), target.cache_line_elements(access.dtype)) * size;
    });
    return bytes;
  };
  return cost_along(row) <= cost_along(column);
}

/// Whether some access along the row differs from column to column, as opposed to all columns reading the same values.
bool streams_columns(const Region& region) {
  const std::size_t column = region.axes_of(AxisRole::Outer).back();
  bool streams = false;
  for_each_row_access(region, [&](const Access& access) { streams = streams || access.layout.stride(column) != 0; });
  return streams;
}

/// 32-bit arithmetic is much cheaper on a GPU. The limit leaves a margin for the indices of out-of-range items.
DType index_dtype(const Region& region, const ir::Target& target) {
  constexpr std::int64_t limit = (std::int64_t{1} << 31) - (1 << 24);
  std::int64_t largest =
      std::max(region.count_of(AxisRole::Outer) * region.count_of(AxisRole::Chunk), region.count_of(AxisRole::Row));
  for (const Access& access : region.accesses) {
    std::int64_t reach = access.kind == AccessKind::Position ? std::abs(access.layout.offset) : 0;
    for (std::size_t axis = 0; axis < region.axes.size(); ++axis) {
      reach += std::abs(access.layout.stride(axis)) * (region.axes[axis].extent - 1);
    }
    largest = std::max(largest, reach);
  }
  return target.has_groups() && largest < limit ? int32 : int64;
}

/// The axes whose extents are compiled in, so that their loops are unrolled: short ones, as long as the code stays
/// small.
AxisMask fixed_axes(const Region& region, bool may_fix_row) {
  constexpr std::int64_t max_unrolled_cost = 1024;
  AxisMask fixed = 0;
  std::int64_t cost = body_cost(region);
  const auto fix_if_small = [&](AxisMask axes) {
    const std::int64_t count = region.count_of(axes);
    if (count > max_short_row || cost * count > max_unrolled_cost) return;
    fixed |= axes;
    cost *= count;
  };
  for (const Expr& expr : region.exprs) fix_if_small(expr.nested_axes);
  if (may_fix_row) fix_if_small(region.mask_of(AxisRole::Row));
  return fixed;
}

class Planner {
 public:
  Planner(const ir::Target& target, const NewSlot& new_slot) : target_(target), new_slot_(new_slot) {}

  /// It recurses once for each level of chunks, and each level shortens the row at least sixty-fold.
  void plan(Region whole) {
    Region region = normalize(std::move(whole));
    if (const Schedule* scatter = target_.has_groups() ? nullptr : scatter_schedule_for(region, target_)) {
      add(std::move(region), *scatter, false);
    } else if (!target_.has_groups() && has_short_lines(region, target_)) {
      add(std::move(region), short_lines_schedule, false);
    } else if (region.count_of(AxisRole::Row) <= max_short_row) {
      const SchedulePair& schedule = wants_tiles(region, target_) ? transpose_schedule : map_schedule;
      add(std::move(region), schedule);
    } else if (find_scan(region) != nullptr) {
      plan_scan(std::move(region));
    } else {
      plan_reduction(std::move(region));
    }
  }

  std::vector<Launch> launches;

 private:
  void plan_reduction(Region region) {
    const std::int64_t length = region.count_of(AxisRole::Row);
    const bool along_row = lanes_follow_row(region, target_);
    const bool has_passes = row_passes(region).size() > 1;
    if (!along_row && length <= max_serial_row && (has_passes || !streams_columns(region))) {
      return add(std::move(region), map_schedule);
    }
    if (has_passes) return add(std::move(region), row_schedule);
    if (!along_row && region.count_of(AxisRole::Outer) >= many_rows && starves_column_groups(region, length, target_)) {
      // With only a few columns the row schedule does well, because neighbouring teams share cache lines.
      const bool is_narrow = region.axes[region.axes_of(AxisRole::Outer).back()].extent <= 8;
      return add(std::move(region), is_narrow || length > max_serial_row ? row_schedule : map_schedule);
    }

    const SchedulePair& schedule = along_row ? row_schedule : column_schedule;
    const std::int64_t chunk = along_row ? row_chunk_length(region, target_) : column_chunk_length(region, target_);
    if (chunk >= length) return add(std::move(region), schedule);
    SplitReduction split = split_reduction(region, {chunk, along_row}, new_slot_);
    add(std::move(split.partials), schedule);
    plan(std::move(split.rest));
  }

  void plan_scan(Region region) {
    const bool along_row = lanes_follow_row(region, target_);
    const SchedulePair& schedule = along_row ? scan_schedule : map_schedule;
    const std::int64_t chunk = along_row ? scan_chunk_length(target_) : max_serial_row / 2;
    if (region.count_of(AxisRole::Row) <= 2 * chunk) return add(std::move(region), schedule);
    SplitScan split = split_scan(region, {chunk, along_row}, new_slot_);
    const SchedulePair& for_columns = starves_column_groups(region, chunk, target_) ? map_schedule : column_schedule;
    add(std::move(split.totals), along_row ? row_schedule : for_columns);
    plan(std::move(split.carries));
    add(std::move(split.chunks), schedule);
  }

  void add(Region region, const SchedulePair& schedule) {
    // Only the first launch may have its row's length compiled in. In later ones the row is the list of chunks, and a
    // different number of chunks must not need a new kernel.
    const bool is_first_map = &schedule == &map_schedule && launches.empty();
    // Work that fits in a single task is not worth a kernel for each row length either.
    const bool is_one_task = !target_.has_groups() && region.count_of(~AxisMask{0}) <= task_elements;
    add(std::move(region), schedule.on(target_), is_first_map && !is_one_task);
  }

  void add(Region region, const Schedule& schedule, bool may_fix_row) {
    Launch launch{std::move(region), &schedule};
    launch.tuning.index = index_dtype(launch.region, target_);
    launch.tuning.fixed_axes = fixed_axes(launch.region, may_fix_row);
    launch.schedule->configure(launch, target_);
    launches.push_back(std::move(launch));
  }

  const ir::Target& target_;
  const NewSlot& new_slot_;
};

}  // namespace

std::vector<Launch> plan_launches(Region region, const ir::Target& target, const NewSlot& new_slot) {
  Planner planner(target, new_slot);
  planner.plan(std::move(region));
  return std::move(planner.launches);
}

}  // namespace tenure::schedules
