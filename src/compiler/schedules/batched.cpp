#include "compiler/schedules/batched.hpp"

#include <algorithm>
#include <memory>

#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/serial.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

std::vector<Launch> launches_of(const BatchedWork& work) {
  std::vector<Launch> launches;
  DType index = int32;
  for (const auto* regions : {&work.inputs, &work.epilogues}) {
    for (const BatchRegion& given : *regions) {
      launches.push_back(launch_of(given));
      if (!has_narrow_indices(launches.back().region)) index = int64;
    }
  }
  for (Launch& launch : launches) launch.tuning.index = index;
  return launches;
}

/// Makes a read of a result an access on chip. It fails unless each entry of the batch reads only its own.
bool move_on_chip(Access& access, const BatchRegion& work, std::size_t result, std::int64_t entry_size) {
  const std::vector<Axis>& axes = work.region.axes;
  std::int64_t stride = entry_size;
  for (std::size_t axis = work.batch_rank; axis-- > 0; stride *= axes[axis].extent) {
    if (axes[axis].extent > 1 && access.layout.stride(axis) != stride) return false;
    access.layout.set_stride(axis, 0);
  }
  std::int64_t least = access.layout.offset;
  std::int64_t most = least;
  for (std::size_t axis = work.batch_rank; axis < axes.size(); ++axis) {
    const std::int64_t reach = access.layout.stride(axis) * (axes[axis].extent - 1);
    (reach < 0 ? least : most) += reach;
  }
  access.kind = AccessKind::OnChip;
  access.slot = result;
  return !access.offset_slot && least >= 0 && most < entry_size;
}

}  // namespace

Value BatchEntry::read(std::size_t input, const Value& position) const {
  const auto& [point, axes] = inputs_[input];
  const ExprId element = point.frame().region().outputs[0].expr;
  const Value value = point.at(axes, position).value(element);
  return value.as({value.dtype(), point.lanes()});
}

void BatchEntry::write(const Results& results, const Spread& spread) const {
  *results_ = results;
  tracing::if_then(is_in_batch_, [&] {
    for (const Place& place : epilogues_) {
      spread(*place.point.frame().count(place.entry_axes).integer(), [&](const Value& position) {
        Point point = place.point.at(place.entry_axes, position);
        run_serially(point);
      });
    }
  });
}

BatchFrames::BatchFrames(const std::vector<Launch>& launches, std::size_t input_count) : input_count_(input_count) {
  for (const Launch& launch : launches) {
    frames_.emplace_back(launch).read_on_chip = [this](std::size_t result, const Value& position) {
      return results_(result, position);
    };
    batch_axes_.push_back(axes_in(first_axes(launch.region.axes.size()) & ~launch.tuning.fixed_axes));
  }
}

Value BatchFrames::entry_count() const { return frames_[0].count(batch_axes_[0]); }

BatchEntry BatchFrames::entry(const Value& first, int lanes) {
  BatchEntry entry;
  entry.results_ = &results_;
  entry.is_in_batch_ = lanes > 1 ? true : first < entry_count();
  for (std::size_t stage = 0; stage < frames_.size(); ++stage) {
    const Point origin(frames_[stage]);
    const AxisList& batch = batch_axes_[stage];
    const AxisMask others = frames_[stage].region().mask_of(AxisRole::Outer) & ~first_axes(batch.size());
    // Lanes past the end compute the last entry again, and store the same values in the same places.
    const Value number = lesser(first + tracing::lane_ids({index(), lanes}), entry_count() - 1);
    (stage < input_count_ ? entry.inputs_ : entry.epilogues_)
        .push_back({origin.at_lanes(batch, number), axes_in(others)});
  }
  return entry;
}

std::int64_t BatchedComposite::entry_count() const { return element_count(results[0].shape, first_axes(batch_rank)); }

bool BatchedComposite::is_small_enough(const BatchRegion& work, const ir::Target& target) const {
  constexpr std::int64_t max_unrolled_cost = 4096;
  constexpr std::int64_t max_points = 2048;
  const Region& region = work.region;
  if (!has_only_short_work(region) || region.axes.size() > 32) return false;
  const std::int64_t points = region.count_of(region.mask_of(AxisRole::Outer) & ~first_axes(work.batch_rank));
  std::int64_t steps = region.count_of(AxisRole::Row);
  for (const Expr& expr : region.exprs) steps = std::max(steps, region.count_of(expr.nested_axes));
  const std::int64_t cost = body_cost(region) * steps;
  return points <= max_points && cost * (grid(target).is_unrolled ? points : 4) <= max_unrolled_cost;
}

BatchRegion BatchedComposite::plain_result(std::size_t result, std::size_t slot) const {
  const std::int64_t size = element_count(results[result].shape) / entry_count();
  Region region;
  region.axes = {{entry_count()}, {size}};
  const ExprId element = region.add_value_of({AccessKind::OnChip, results[result].dtype, {{0, 1}}, result});
  region.add_output(element, {{size, 1}}, slot);
  return {std::move(region), 1};
}

std::optional<BatchRegion> BatchedComposite::fused_epilogue(Region consumer, const ResultSlots& slots,
                                                            const ir::Target& target) const {
  BatchRegion work{prune(std::move(consumer))};
  Region& region = work.region;
  std::int64_t count = 1;
  for (; count < entry_count() && has_axis(region.mask_of(AxisRole::Outer), work.batch_rank); ++work.batch_rank)
    count *= region.axes[work.batch_rank].extent;
  if (count != entry_count() || !is_small_enough(work, target)) return std::nullopt;
  for (const Expr& expr : region.exprs) {
    if (!expr.has_access()) continue;
    Access& access = region.accesses[expr.source];
    if (access.kind != AccessKind::Read || !slots.contains(access.slot)) continue;
    const std::size_t result = slots.at(access.slot);
    if (expr.kind == ExprKind::Gather ||
        !move_on_chip(access, work, result, element_count(results[result].shape) / count)) {
      return std::nullopt;
    }
  }
  return work;
}

CompositeLaunch BatchedComposite::plan_fused(const Chain& chain, const ir::Target& target) const {
  const BatchedWork& work = chain.back();
  const auto launches = std::make_shared<const std::vector<Launch>>(launches_of(work));
  const Grid spread = grid(target);
  KeyBuilder key;
  key.add(name(), work.inputs.size());
  add_attributes(key);
  Call call = call_of_parts(*launches, std::move(key));
  call.group_count = ceil_div(entry_count(), spread.entries_in_group);
  call.generate = [launches, spread, trace = body(), input_count = work.inputs.size()](const ir::Target& device) {
    const auto trace_all = [&] {
      BatchFrames frames(*launches, input_count);
      trace(frames);
    };
    ir::Kernel start;
    start.group_size = spread.group_size;
    return lowering::lower(tracing::build_kernel(device, start, trace_all), device);
  };
  call.describe = [launches, name = name(), count = entry_count(), entries = entries_name()] {
    return formatted("{} of {} {}, {}", name, count, entries, describe_parts(*launches));
  };
  return {std::move(call), spread.operations * static_cast<double>(entry_count())};
}

}  // namespace tenure::schedules
