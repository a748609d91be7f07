// A map that inverts elements of a field. An inversion takes about 60 products or more, so many elements share one, by
// Montgomery's trick: the inverse of their product gives each one's own for three more products.
//
// For each inversion in the region, a task or an item writes its operands to a shared array, and inverts them there.
// A last visit to its points computes the outputs.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/schedules/reduce/teams.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;

constexpr std::int64_t inversion_task_elements = 8192;
constexpr int inversion_group_size = 128;
/// A GPU's item has so much of the shared arrays. A multiprocessor then still runs several groups.
constexpr std::int64_t item_scratch_bytes = 256;
/// An item has the reads of so many points in flight.
constexpr int points_in_flight = 4;

ExprList inversions_in(const Region& region) {
  const std::vector<AxisMask> varying = varying_axes(region);
  ExprList found;
  for (ExprId id = 0; id < region.exprs.size(); ++id) {
    if (region.exprs[id].op == ir::Op::FieldInverse && varying[id] != 0) found.push_back(id);
  }
  return found;
}

/// The slots of the shared arrays that a task or an item owns, in runs of `lanes`.
struct Slots {
  Value first;
  Value count;
  int step = 1;
  int lanes = 1;
};

void invert_in_place(const Array& values, const Array& products, DType dtype, const Slots& slots) {
  const Value one = Value(1).as({dtype, slots.lanes});
  const tracing::Variable running(one);
  const DType index = slots.first.dtype();
  tracing::for_range(index, 0, slots.count, 1, [&](const Value& turn) {
    const Value slot = slots.first + turn * slots.step;
    const Value value = values.load_run(slot, slots.lanes);
    products.store(slot, running.get());
    running.set(running.get() * select(value == 0, one, value));
  });
  running.set(tracing::apply(ir::Op::FieldInverse, {running.get()}));
  tracing::for_range(index, 0, slots.count, 1, [&](const Value& turn) {
    const Value slot = slots.first + (slots.count - 1 - turn) * slots.step;
    const Value value = values.load_run(slot, slots.lanes);
    const Value is_zero = value == 0;
    values.store(slot, select(is_zero, value, running.get() * products.load_run(slot, slots.lanes)));
    running.set(running.get() * select(is_zero, one, value));
  });
}

using SlotBody = std::function<void(Point& point, const Value& slot)>;

/// `visit` goes through the points, and may start the reads that these expressions need. `invert` is given an array
/// that has a value in the slot of each point.
void run_with_inverses(const Frame& frame, std::int64_t array_size,
                       const std::function<void(const ExprList& roots, const SlotBody&)>& visit,
                       const std::function<void(const Array& values, const Array& products, DType)>& invert) {
  const Region& region = frame.region();
  std::vector<std::pair<ExprId, Array>> inverses;
  const auto with_inverses = [&](const ExprList& roots, const SlotBody& body) {
    visit(roots, [&](Point& point, const Value& slot) {
      for (const auto& [id, values] : inverses) point.define(id, values.load_run(slot, point.lanes()));
      body(point, slot);
    });
  };
  std::map<DType, Array> products;
  for (const ExprId id : inversions_in(region)) {
    const DType dtype = region.exprs[id].dtype;
    const Array values = Array::shared(dtype, array_size);
    with_inverses(region.exprs[id].operands, [&](Point& point, const Value& slot) {
      const Value operand = point.value(region.exprs[id].operands[0]).as({dtype, point.lanes()});
      values.store(slot, select(point.mask(), operand, 0));
    });
    if (!products.contains(dtype)) products.emplace(dtype, Array::shared(dtype, array_size));
    invert(values, products.at(dtype), dtype);
    inverses.emplace_back(id, values);
  }
  ExprList results;
  for (const Output& output : region.outputs) results.push_back(output.expr);
  with_inverses(results, [&](Point& point, const Value& /*slot*/) { point.store(region.outputs); });
}

/// What `run_with_inverses` declares for each slot.
std::int64_t slot_bytes(const Region& region) {
  std::set<DType> dtypes;
  std::size_t bytes = 0;
  for (const ExprId id : inversions_in(region)) {
    const DType dtype = region.exprs[id].dtype;
    bytes += itemsize(dtype) * (dtypes.insert(dtype).second ? 2 : 1);
  }
  return static_cast<std::int64_t>(bytes);
}

void configure_inversion_loops(Launch& launch, const ir::Target& target) {
  tune_vectors(launch, target, launch.region.axes.size() - 1);
  launch.group_count = ceil_div(launch.region.count_of(AxisRole::Outer), inversion_task_elements);
}

void trace_inversion_loops(const Frame& frame, const Tuning& tuning) {
  // Each product waits for the one before, so several vectors make their own.
  constexpr int chains = 4;
  const AxisList axes = frame.region().axes_of(AxisRole::Outer);
  const Value begin = tracing::group_id(frame.index()) * inversion_task_elements;
  const Value end = lesser(begin + inversion_task_elements, frame.count(axes));
  const auto visit = [&](const ExprList& /*roots*/, const SlotBody& body) {
    for_each_vector(Point(frame), axes, {begin, end}, tuning,
                    [&](Point& point, const Value& position) { body(point, position - begin); });
  };
  const auto invert = [&](const Array& values, const Array& products, DType dtype) {
    const int lanes = tuning.lanes * (dtype == part_dtype(dtype) && itemsize(dtype) == 4 ? chains : 1);
    values.store(end - begin, Value(0).as({dtype, lanes}));
    invert_in_place(values, products, dtype,
                    {tracing::constant(frame.index(), 0), (end - begin + (lanes - 1)) / lanes, lanes, lanes});
  };
  run_with_inverses(frame, inversion_task_elements + std::int64_t{chains} * tuning.lanes, visit, invert);
}

void configure_inversion_groups(Launch& launch, const ir::Target& target) {
  Tuning& tuning = launch.tuning;
  tuning.group_size = std::min(inversion_group_size, target.max_group_size);
  const std::int64_t item_bytes = std::min(item_scratch_bytes, target.shared_bytes / tuning.group_size);
  const auto points = static_cast<int>(item_bytes / slot_bytes(launch.region));
  tuning.unroll = points >= 2 * points_in_flight ? points_in_flight : 1;
  tuning.rows = points / tuning.unroll;
  launch.group_count =
      ceil_div(launch.region.count_of(AxisRole::Outer), std::int64_t{tuning.group_size} * tuning.rows * tuning.unroll);
}

void trace_inversion_groups(const Frame& frame, const Tuning& tuning) {
  const AxisList axes = frame.region().axes_of(AxisRole::Outer);
  const int group_points = tuning.group_size * tuning.rows * tuning.unroll;
  const Value begin = tracing::group_id(frame.index()) * group_points;
  const Value item = tracing::item_id(frame.index());
  const auto visit = [&](const ExprList& roots, const SlotBody& body) {
    tracing::for_range(frame.index(), item, group_points, tuning.group_size * tuning.unroll, [&](const Value& first) {
      std::vector<Point> points;
      for (int turn = 0; turn < tuning.unroll; ++turn) {
        const Value position = begin + first + turn * tuning.group_size;
        points.emplace_back(vector_at(Point(frame), axes, position, frame.count(axes), 1)).start_reads(roots);
      }
      for (int turn = 0; turn < tuning.unroll; ++turn) body(points[turn], first + turn * tuning.group_size);
    });
  };
  run_with_inverses(frame, group_points, visit, [&](const Array& values, const Array& products, DType dtype) {
    invert_in_place(values, products, dtype, {item, tuning.rows * tuning.unroll, tuning.group_size});
  });
}

}  // namespace

bool has_many_inversions(const Region& region) {
  const auto is_plain = [](const Expr& expr) {
    return expr.has_access() || expr.kind == ExprKind::Scalar || expr.kind == ExprKind::Apply;
  };
  const auto is_inversion = [](const Expr& expr) { return expr.op == ir::Op::FieldInverse; };
  if (std::ranges::none_of(region.exprs, is_inversion) || !std::ranges::all_of(region.exprs, is_plain) ||
      region.mask_of(AxisRole::Outer) != first_axes(region.axes.size()))
    return false;
  const std::int64_t bytes = slot_bytes(region);
  return region.count_of(AxisRole::Outer) > ir::max_small_elements && bytes > 0 && 2 * bytes <= item_scratch_bytes;
}

const SchedulePair inversion_schedule = {{"inversions", configure_inversion_loops, trace_inversion_loops},
                                         {"inversions", configure_inversion_groups, trace_inversion_groups}};

}  // namespace tenure::schedules
