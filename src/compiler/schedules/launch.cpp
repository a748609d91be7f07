// Chooses the schedule for a region, and whether to cut its row into chunks.
#include "compiler/schedules/launch.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "compiler/schedules/contraction/product.hpp"
#include "compiler/schedules/contraction/split.hpp"
#include "compiler/schedules/reduce/scan.hpp"
#include "compiler/schedules/reduce/teams.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

/// This many rows keep a GPU busy, even with one item for each.
constexpr std::int64_t many_rows = 1 << 16;

/// How the elements of a long row are spread over lanes. Each form adds them in an order of its own.
enum class RowForm : std::uint8_t { Serial, Rows, Columns };

RowForm form_of(const ir::ReductionOrder& order, std::int64_t length, const ir::Target& target) {
  if (order.along_row) return RowForm::Rows;
  const bool can_be_serial = length <= max_serial_row;
  if (can_be_serial && !order.streams_columns) return RowForm::Serial;
  if (!target.has_groups() || order.rows < many_rows) return RowForm::Columns;
  if (starves_column_groups(order, length, target)) {
    // With only a few columns the row schedule does well, because neighbouring teams share cache lines.
    return order.columns <= 8 || !can_be_serial ? RowForm::Rows : RowForm::Serial;
  }
  return can_be_serial && order.rows >= 4 * many_rows ? RowForm::Serial : RowForm::Columns;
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
  for (const Expr& expr : region.exprs) fix_if_small(expr.nested_axes & region.mask_of(AxisRole::Nested));
  if (may_fix_row) fix_if_small(region.mask_of(AxisRole::Row));
  return fixed;
}

/// The axes of a long row after its first, if they divide it into small blocks whose sizes are powers of two, as those
/// of quantised weights do. With their extents compiled in, a GPU needs no divisions and the CPU no inner loops.
AxisMask block_axes(const Region& region) {
  constexpr std::int64_t min_line = 16;
  constexpr std::int64_t max_block = 256;
  const AxisList row = region.axes_of(AxisRole::Row);
  if (row.size() < 2 || region.axes[row.back()].extent < min_line || !is_light(region)) return 0;
  const AxisMask inner = region.mask_of(AxisRole::Row) & ~axis_bit(row[0]);
  const std::int64_t block = region.count_of(inner);
  const bool is_large = region.count_of(AxisRole::Outer) * region.count_of(AxisRole::Row) > task_elements;
  return is_large && block <= max_block && std::has_single_bit(static_cast<std::uint64_t>(block)) ? inner : 0;
}

class Planner {
 public:
  Planner(const ir::Target& target, const NewSlot& new_slot) : target_(target), new_slot_(new_slot) {}

  /// It recurses once for each level of chunks, and each level shortens the row at least sixty-fold.
  void plan(Region whole) {
    Region region = normalize(std::move(whole));
    if (find_attention(region)) {
      plan_attention(std::move(region));
    } else if (find_tiled(region)) {
      plan_tiles(std::move(region));
    } else if (const Schedule* scatter = target_.has_groups() ? nullptr : scatter_schedule_for(region, target_)) {
      add(std::move(region), *scatter, false);
    } else if (has_many_inversions(region)) {
      add(std::move(region), inversion_schedule);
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
  void plan_attention(Region region) {
    if (!find_tiled(region) || has_lines_along_row(region)) return add(std::move(region), attention_schedule);
    SplitReduction split = split_off_product(region, new_slot_);
    plan(std::move(split.partials));
    plan(std::move(split.rest));
  }

  void plan_tiles(Region region) {
    const auto add_both = [&](SplitReduction split) {
      const Schedule& schedule = tile_schedule_for(split.partials, target_);
      add(std::move(split.partials), schedule, false);
      plan(std::move(split.rest));
    };
    if (region.mask_of(AxisRole::Row) == 0 && region.depth_order.chunks > 1)
      return add_both(split_depth(region, new_slot_));
    if (region.mask_of(AxisRole::Row) != 0) {
      if (!can_reduce_tiles(region, target_)) {
        SplitReduction split = split_off_product(region, new_slot_);
        plan(std::move(split.partials));
        return plan(std::move(split.rest));
      }
      if (std::optional<SplitReduction> split = split_tiled_row(region, target_, new_slot_))
        return add_both(*std::move(split));
    }
    const Schedule& schedule = tile_schedule_for(region, target_);
    add(std::move(region), schedule, false);
  }

  void plan_reduction(Region region) {
    const std::int64_t length = region.count_of(AxisRole::Row);
    const RowForm form = form_of(region.order, length, target_);
    const bool along_row = form == RowForm::Rows;
    const bool has_passes = row_passes(region).size() > 1;
    if (form == RowForm::Serial || (has_passes && !along_row)) return add(std::move(region), map_schedule);

    const SchedulePair& schedule = along_row ? row_schedule : column_schedule;
    const std::int64_t chunk = along_row ? row_chunk_length(region, target_) : column_chunk_length(region, target_);
    if (chunk >= length) return add(std::move(region), schedule);
    SplitReduction split = split_reduction(region, {chunk, along_row}, new_slot_);
    add(std::move(split.partials), schedule);
    plan(std::move(split.rest));
  }

  void plan_scan(Region region) {
    const bool along_row = region.order.along_row;
    // The CPU scans a small tensor one element after another, as its interpreter does.
    if (!target_.has_groups() && region.count_of(AxisRole::Row) * region.order.rows <= ir::max_small_elements)
      return add(std::move(region), map_schedule);
    const SchedulePair& schedule = along_row ? scan_schedule : map_schedule;
    const std::int64_t chunk = along_row ? scan_chunk_length(target_) : max_serial_row / 2;
    if (region.count_of(AxisRole::Row) <= 2 * chunk) return add(std::move(region), schedule);
    if (std::optional<OnePassScan> once = split_for_one_pass(region, target_, new_slot_)) {
      add(std::move(once->clearing), map_schedule);
      return add(std::move(once->chunks), one_pass_scan_schedule, false);
    }
    SplitScan split = split_scan(region, {chunk, along_row}, new_slot_);
    const SchedulePair& for_columns =
        starves_column_groups(region.order, chunk, target_) ? map_schedule : column_schedule;
    add(std::move(split.totals), along_row ? row_schedule : for_columns);
    plan(std::move(split.carries));
    add(std::move(split.chunks), schedule);
  }

  void add(Region region, const SchedulePair& schedule) {
    // Only the first launch may have its row's length compiled in. In later ones the row is the list of chunks, and a
    // different number of chunks must not need a new kernel.
    const bool is_first_map = &schedule == &map_schedule && launches.empty();
    // Work that fits in a single task of the CPU is not worth a kernel for each row length either.
    const bool is_one_task = region.count_of(~AxisMask{0}) <= task_elements;
    add(std::move(region), schedule.on(target_), is_first_map && !is_one_task);
  }

  void add(Region region, const Schedule& schedule, bool may_fix_row) {
    Launch launch{std::move(region), &schedule};
    // 32-bit arithmetic is much cheaper on a GPU.
    launch.tuning.index = target_.has_groups() && has_narrow_indices(launch.region) ? int32 : int64;
    launch.tuning.fixed_axes = fixed_axes(launch.region, may_fix_row);
    launch.schedule->configure(launch, target_);
    if (&schedule == &row_schedule.on(target_)) launch.tuning.fixed_axes |= block_axes(launch.region);
    launches.push_back(std::move(launch));
  }

  const ir::Target& target_;
  const NewSlot& new_slot_;
};

}  // namespace

bool has_narrow_indices(const Region& region) {
  // The limit leaves a margin for the indices of out-of-range items.
  constexpr std::int64_t limit = (std::int64_t{1} << 31) - (1 << 24);
  std::int64_t largest =
      std::max(region.count_of(AxisRole::Outer) * region.count_of(AxisRole::Chunk), region.count_of(AxisRole::Row));
  largest = std::max(largest, region.count_of(AxisRole::Depth));
  for (const Access& access : region.accesses) {
    std::int64_t reach = access.kind == AccessKind::Position ? std::abs(access.layout.offset) : 0;
    for (std::size_t axis = 0; axis < region.axes.size(); ++axis) {
      reach += std::abs(access.layout.stride(axis)) * (region.axes[axis].extent - 1);
    }
    largest = std::max(largest, reach);
  }
  return largest < limit;
}

bool allows_passes(const ir::ReductionOrder& order, std::int64_t length, const ir::Target& target) {
  if (length <= max_short_row) return true;
  if (order.along_row) return length <= max_resident_row(target);
  // On the CPU, the column schedule adds so short a row in the same order as a single lane does.
  return length <= max_serial_row && (!target.has_groups() || form_of(order, length, target) == RowForm::Serial);
}

std::vector<Launch> plan_launches(Region region, const ir::Target& target, const NewSlot& new_slot) {
  Planner planner(target, new_slot);
  planner.plan(std::move(region));
  return std::move(planner.launches);
}

}  // namespace tenure::schedules
