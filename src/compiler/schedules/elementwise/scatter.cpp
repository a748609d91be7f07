// Two CPU schedules for a scatter that combines values, such as scatter-add. An atomic addition takes twenty times as
// long as a plain one there, so both avoid most atomics. A *place* is an element of the destination.
#include <algorithm>

#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;

/// A task with a private copy ends with one atomic for each place, so it must do at least this many steps for each
/// place.
constexpr std::int64_t steps_per_place = 16;

const Expr& scatter_of(const Region& region) { return region.exprs[region.outputs[0].expr]; }
const Access& write_of(const Region& region) { return region.accesses[region.outputs[0].access]; }

/// Whether the lanes of a vector go to consecutive places.
bool writes_runs(const Region& region) {
  const std::size_t inner = region.axes_of(AxisRole::Outer).back();
  return write_of(region).layout.stride(inner) == 1 &&
         !has_axis(varying_axes(region)[scatter_of(region).operands[1]], inner);
}

/// A vector of a Scatter's values, and their places.
class Updates {
 public:
  explicit Updates(Point& point)
      : point_(point),
        scatter_(scatter_of(point.frame().region())),
        is_run_(writes_runs(point.frame().region())),
        offset_(point.value(scatter_.operands[1])),
        place_(point.position_in(point.frame().region().outputs[0].access, !is_run_) + offset_) {
    if (!is_run_) place_ = place_.as({int64, point.lanes()});
  }

  /// These two handle a contiguous run, if it starts within `range`.
  void prefetch_run_within(const Array& array, const Range& range) const {
    array.prefetch(select(is_within(range), place_, range.begin));
  }

  void combine_run_within(const Array& array, const Range& range) const {
    tracing::if_then(is_within(range), [&] { combine_run(array); });
  }

  /// Appends the lanes whose places lie within `range` to a list, with no branch: the others are written past its end.
  void list_within(const Range& range, const Array& places, const Array& listed, const tracing::Variable& count) const {
    const Value steps = convert(is_within(range), int64);
    const Value given = values();
    for (int lane = 0; lane < point_.lanes(); ++lane) {
      places.store(count.get(), extract(place_, lane));
      listed.store(count.get(), extract(given, lane));
      count.set(count.get() + extract(steps, lane));
    }
  }

  /// Inactive lanes write to `spare_place`, a dummy element, which avoids a branch.
  void combine(const Array& array, const Value& spare_place) const {
    if (is_run_) return tracing::if_then(is_written(), [&] { combine_run(array); });
    const Value places = select(point_.mask() & is_written(), place_, spare_place);
    const Value given = values();
    for (int lane = 0; lane < point_.lanes(); ++lane) combine_one(array, extract(places, lane), extract(given, lane));
  }

 private:
  Value is_written() const { return offset_ != ir::skipped_offset; }

  Value is_within(const Range& range) const {
    return (is_run_ ? Value(true) : point_.mask()) & is_written() & (place_ >= range.begin) & (place_ < range.end);
  }

  void combine_run(const Array& array) const {
    array.store(place_, combined(array.load_run(place_, point_.lanes(), point_.mask()), values()), point_.mask());
  }

  void combine_one(const Array& array, const Value& place, const Value& value) const {
    array.store(place, combined(array.load(place), value));
  }

  Value values() const { return point_.value(scatter_.operands[0]).as({scatter_.dtype, point_.lanes()}); }
  Value combined(const Value& a, const Value& b) const { return tracing::apply(scatter_.op, {a, b}); }

  Point& point_;
  const Expr& scatter_;
  bool is_run_;
  Value offset_;
  Value place_;
};

void tune_lanes(Launch& launch, const ir::Target& target) {
  tune_vectors(launch, target, launch.region.axes_of(AxisRole::Outer).back());
  // Peeling the tail duplicates the body. That pays only for contiguous writes, and only where masks are slow.
  launch.tuning.peels_tail = launch.tuning.peels_tail && writes_runs(launch.region) && !target.cheap_masks;
  // With contiguous writes the offsets are scalars, so their width does not limit the number of lanes.
  if (writes_runs(launch.region))
    launch.tuning.lanes = target.vector_bytes / static_cast<int>(itemsize(scatter_of(launch.region).dtype));
  narrow_for_picked_lines(launch);
}

// With few places, each task combines its share of the updates into a private copy of the destination.

void configure_copies(Launch& launch, const ir::Target& target) {
  tune_lanes(launch, target);
  const std::int64_t updates = launch.region.count_of(AxisRole::Outer);
  const std::int64_t places = write_of(launch.region).reach;
  const std::int64_t updates_per_step = writes_runs(launch.region) ? launch.tuning.lanes : 1;
  // Many copies also keep each chain of floating additions short.
  const std::int64_t wanted = std::clamp<std::int64_t>(updates / 64, task_elements, 1 << 18);
  // Prefer shorter tasks to leaving a thread idle.
  const std::int64_t least =
      std::clamp(updates / target.workers, steps_per_place * places, steps_per_place * updates_per_step * places);
  const std::int64_t per_task = std::max(least, wanted);
  launch.group_count = std::max(updates / per_task, std::min<std::int64_t>(2, updates / task_elements));
  launch.parameters = {ceil_div(updates, launch.group_count), places};
}

void trace_copies(const Frame& frame, const Tuning& tuning) {
  const Region& region = frame.region();
  const Expr& scatter = scatter_of(region);
  const Value& updates_per_task = frame.parameter(0);
  const Value& places = frame.parameter(1);
  const Array copy = Array::shared(
      scatter.dtype,
      tracing::current_target().l2_cache_bytes / static_cast<std::int64_t>(itemsize(scatter.dtype)) + tuning.lanes);
  // The identity of floating addition is -0.0: adding +0.0 would turn -0.0 into +0.0.
  const Bits zero = is_float(scatter.dtype) ? float_bits(scatter.dtype, -0.0) : 0;
  const Bits nothing = scatter.op == ir::Op::Add ? zero : lowest_bits(scatter.dtype);
  tracing::for_range(frame.index(), 0, places + 1, tuning.lanes, [&](const Value& place) {
    copy.store(place, tracing::constant_bits({scatter.dtype, tuning.lanes}, nothing));
  });

  const AxisList axes = region.axes_of(AxisRole::Outer);
  const Value begin = tracing::group_id(frame.index()) * updates_per_task;
  for_each_vector(Point(frame), axes, {begin, lesser(begin + updates_per_task, frame.count(axes))}, tuning,
                  [&](Point& point, const Value& /*position*/) { Updates(point).combine(copy, places); });

  const Array& result = frame.access(region.outputs[0].access).array.value();
  tracing::for_range(frame.index(), 0, places, 1, [&](const Value& place) {
    result.atomic(scatter.op == ir::Op::Add ? ir::Op::AtomicAdd : ir::Op::AtomicMax, place, copy.load(place));
  });
}

// With many places, each task owns a range of them. It goes through all the updates, and applies those in its range.

void configure_shares(Launch& launch, const ir::Target& target) {
  tune_lanes(launch, target);
  const std::int64_t updates = launch.region.count_of(AxisRole::Outer);
  launch.group_count = std::min<std::int64_t>(ceil_div(updates, task_elements), std::max(2, target.workers));
  launch.parameters = {ceil_div(write_of(launch.region).reach, launch.group_count)};
}

/// The point to prefetch for: some steps further along the innermost axis on which the offsets vary.
Point point_ahead(const Point& point) {
  constexpr int steps = 32;
  const Frame& frame = point.frame();
  const AxisList axes = frame.region().axes_of(AxisRole::Outer);
  const AxisList moving = axes_in(frame.varying(scatter_of(frame.region()).operands[1]));
  Point ahead(frame);
  for (const std::size_t axis : axes) {
    const Value& here = point.coordinate(axis);
    ahead =
        ahead.at(axis, !moving.empty() && axis == moving.back() ? lesser(here + steps, frame.extent(axis) - 1) : here);
  }
  const std::size_t inner = axes.back();
  return ahead.across(inner, point.lanes()).only_first(frame.extent(inner) - ahead.coordinate(inner));
}

/// A task lists this many of its updates before it applies them, and prefetches this many places ahead in the list.
/// With two tasks and 10^5 to 10^7 random places, that takes at most 60% of the time of a branch for each update.
constexpr int listed_updates = 1024;
constexpr int listed_prefetch_steps = 32;

void trace_shares(const Frame& frame, const Tuning& tuning) {
  const Region& region = frame.region();
  const Array& result = frame.access(region.outputs[0].access).array.value();
  const Value begin = tracing::group_id(frame.index()) * frame.parameter(0);
  const Range share{begin, begin + frame.parameter(0)};
  const AxisList axes = region.axes_of(AxisRole::Outer);
  const auto for_each_update = [&](const std::function<void(Point&)>& body) {
    for_each_vector(Point(frame), axes, {0, frame.count(axes)}, tuning,
                    [&](Point& point, const Value& /*position*/) { body(point); });
  };
  if (writes_runs(region)) {
    return for_each_update([&](Point& point) {
      // The branches are hard to predict, so without prefetching the processor would wait for one cache miss at a time.
      Point ahead = point_ahead(point);
      Updates(ahead).prefetch_run_within(result, share);
      Updates(point).combine_run_within(result, share);
    });
  }

  const Expr& scatter = scatter_of(region);
  const Array places = Array::shared(int64, listed_updates + tuning.lanes);
  const Array values = Array::shared(scatter.dtype, listed_updates + tuning.lanes);
  const tracing::Variable count(tracing::constant(int64, 0));
  const auto apply_list = [&] {
    for_each_batch(0, count.get(), [&](const std::vector<Value>& batch) {
      for (const Value& at : batch) result.prefetch(places.load(lesser(at + listed_prefetch_steps, count.get() - 1)));
      const std::vector<Value> targets = map_batch(batch, [&](const Value& at) { return places.load(at); });
      for (std::size_t at = 0; at < batch.size(); ++at)
        result.store(targets[at], tracing::apply(scatter.op, {result.load(targets[at]), values.load(batch[at])}));
    });
    count.set(0);
  };
  for_each_update([&](Point& point) {
    Updates(point).list_within(share, places, values, count);
    tracing::if_then(count.get() >= listed_updates, apply_list);
  });
  apply_list();
}

const Schedule copies_schedule = {"scatter through copies", configure_copies, trace_copies};
const Schedule shares_schedule = {"scatter by shares", configure_shares, trace_shares};

}  // namespace

const Schedule* scatter_schedule_for(const Region& region, const ir::Target& target) {
  const Expr& scatter = scatter_of(region);
  if (scatter.kind != ExprKind::Scatter || scatter.op == ir::Op::Copy || is_complex(scatter.dtype)) return nullptr;
  const Access& write = write_of(region);
  const std::int64_t updates = region.count_of(AxisRole::Outer);
  if (updates < task_elements || write.layout.offset != 0 || region.mask_of(AxisRole::Row) != 0) return nullptr;
  const bool has_few_places = write.reach * static_cast<std::int64_t>(itemsize(write.dtype)) <= target.l2_cache_bytes &&
                              4 * write.reach <= updates;
  if (has_few_places) return &copies_schedule;
  // Every task recomputes all the values, and cannot be interrupted, so both the cost and the count are limited.
  constexpr int max_repeated_cost = 32;
  constexpr std::int64_t max_shared_updates = 1 << 27;
  return body_cost(region) <= max_repeated_cost && updates <= max_shared_updates ? &shares_schedule : nullptr;
}

}  // namespace tenure::schedules
