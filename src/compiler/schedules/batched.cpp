#include "compiler/schedules/batched.hpp"

#include <algorithm>
#include <memory>

#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/serial.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

constexpr Schedule batched_schedule{"batched", nullptr, nullptr};

AxisMask first_axes(std::size_t count) { return axis_bit(count) - 1; }

/// Whether one item can compute each of the region's results by itself, with the bits that the region's own schedule
/// would give.
bool has_only_short_work(const Region& region) {
  const auto is_plain = [](const Expr& expr) {
    return expr.kind != ExprKind::Scatter && expr.kind != ExprKind::Scan && expr.kind != ExprKind::Dot &&
           expr.kind != ExprKind::Attention;
  };
  return std::ranges::all_of(region.exprs, is_plain) && region.mask_of(AxisRole::Depth) == 0 &&
         region.count_of(AxisRole::Row) <= max_short_row;
}

/// Replaces the batch's axes by as few as the strides allow, and at least one.
BatchRegion with_merged_batch(BatchRegion work) {
  Region& region = work.region;
  const auto can_merge = [&](std::size_t outer, std::size_t inner) {
    return std::ranges::all_of(region.accesses, [&](const Access& access) {
      return access.layout.stride(outer) == access.layout.stride(inner) * region.axes[inner].extent;
    });
  };
  std::vector<Axis> axes;
  AxisList sources;
  for (std::size_t axis = 0; axis < work.batch_rank; ++axis) {
    if (region.axes[axis].extent == 1) continue;
    if (!sources.empty() && can_merge(sources.back(), axis)) {
      axes.back().extent *= region.axes[axis].extent;
      sources.back() = axis;
    } else {
      axes.push_back(region.axes[axis]);
      sources.push_back(axis);
    }
  }
  if (axes.empty()) {
    axes.emplace_back();
    sources.push_back(region.axes.size());
  }
  const std::size_t batch_rank = axes.size();
  for (std::size_t axis = work.batch_rank; axis < region.axes.size(); ++axis) {
    axes.push_back(region.axes[axis]);
    sources.push_back(axis);
  }
  for (Access& access : region.accesses) {
    Shape strides;
    for (const std::size_t source : sources)
      strides.push_back(source < region.axes.size() ? access.layout.stride(source) : 0);
    access.layout.strides = strides;
  }
  for (Expr& expr : region.exprs) expr.nested_axes = expr.nested_axes >> work.batch_rank << batch_rank;
  region.axes = std::move(axes);
  work.batch_rank = batch_rank;
  return work;
}

std::vector<Launch> launches_of(const BatchedWork& work) {
  std::vector<Launch> launches;
  DType index = int32;
  for (const auto* regions : {&work.inputs, &work.epilogues}) {
    for (const BatchRegion& given : *regions) {
      BatchRegion merged = with_merged_batch(given);
      if (!has_narrow_indices(merged.region)) index = int64;
      const AxisMask fixed = first_axes(merged.region.axes.size()) & ~first_axes(merged.batch_rank);
      launches.push_back({std::move(merged.region), &batched_schedule, {.fixed_axes = fixed}});
    }
  }
  for (Launch& launch : launches) launch.tuning.index = index;
  return launches;
}

void add_new(std::vector<std::size_t>& known, const std::vector<std::size_t>& slots) {
  for (const std::size_t slot : slots) {
    if (std::ranges::count(known, slot) == 0) known.push_back(slot);
  }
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

BatchRegion BatchedComposite::plain_input(const CompositeOperand& input) const {
  Region region;
  for (const std::int64_t extent : input.shape) region.axes.push_back({extent});
  const ExprId element = region.add_value_of(
      {AccessKind::Read, input.dtype, input.layout, input.address.slot, 0, input.address.offset_slot});
  region.add_output(element, {}, 0);
  region.accesses.back().kind = AccessKind::OnChip;
  return {std::move(region), batch_rank};
}

BatchRegion BatchedComposite::plain_result(std::size_t result, std::size_t slot) const {
  const std::int64_t size = element_count(results[result].shape) / entry_count();
  Region region;
  region.axes = {{entry_count()}, {size}};
  const ExprId element = region.add_value_of({AccessKind::OnChip, results[result].dtype, {{0, 1}}, result});
  region.add_output(element, {{size, 1}}, slot);
  return {std::move(region), 1};
}

std::optional<BatchRegion> BatchedComposite::fused_input(Region producer, const CompositeOperand& input,
                                                         const ir::Target& target) const {
  Region region = prune(std::move(producer));
  const AxisMask outer = region.mask_of(AxisRole::Outer);
  const AxisMask row = region.mask_of(AxisRole::Row);
  const std::size_t rank = axes_in(outer).size();
  if (outer != first_axes(rank) || !has_only_short_work(region) || row_passes(region).size() > 1 ||
      outer_outputs(region).size() != 1 || element_count(input.shape) > region.count_of(outer)) {
    return std::nullopt;
  }

  Shape stored;
  for (std::size_t axis = 0; axis < rank; ++axis) stored.push_back(region.axes[axis].extent);
  const std::size_t new_rank = input.shape.size();
  for (Access& access : region.accesses) {
    std::optional<ir::Layout> layout = ir::compose(input.shape, input.layout, stored, access.layout);
    if (!layout) return std::nullopt;
    for (std::size_t axis = rank; axis < region.axes.size(); ++axis)
      layout->set_stride(axis - rank + new_rank, access.layout.stride(axis));
    access.layout = *std::move(layout);
  }
  region.accesses[region.outputs[0].access] = {AccessKind::OnChip, input.dtype};
  for (Expr& expr : region.exprs) expr.nested_axes = (expr.reduces_row() ? row : expr.nested_axes) >> rank << new_rank;
  std::vector<Axis> axes;
  for (const std::int64_t extent : input.shape) axes.push_back({extent});
  for (std::size_t axis = rank; axis < region.axes.size(); ++axis)
    axes.push_back({region.axes[axis].extent, AxisRole::Nested});
  region.axes = std::move(axes);
  BatchRegion work{std::move(region), batch_rank};
  return is_small_enough(work, target) ? std::optional(std::move(work)) : std::nullopt;
}

std::optional<BatchRegion> BatchedComposite::fused_epilogue(Region consumer,
                                                            const std::map<std::size_t, std::size_t>& slots,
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

CompositeLaunch BatchedComposite::plan_fused(const BatchedWork& work, const ir::Target& target) const {
  const auto launches = std::make_shared<const std::vector<Launch>>(launches_of(work));
  const Grid spread = grid(target);
  Call call;
  call.group_count = ceil_div(entry_count(), spread.entries_in_group);
  KeyBuilder key;
  key.add(name(), work.inputs.size());
  add_attributes(key);
  for (const Launch& launch : *launches) {
    const Call part = call_of(launch);
    key.add(part.key.low, part.key.high);
    call.arguments.insert(call.arguments.end(), part.arguments.begin(), part.arguments.end());
    add_new(call.reads, part.reads);
    add_new(call.writes, part.writes);
  }
  call.key = key.hash();
  call.generate = [launches, spread, trace = body(), input_count = work.inputs.size()](const ir::Target& device) {
    const auto trace_all = [&] {
      BatchFrames frames(*launches, input_count);
      trace(frames);
    };
    ir::Kernel start;
    start.group_size = spread.group_size;
    return lowering::lower(tracing::build_kernel(device, start, trace_all), device);
  };
  call.describe = [launches, name = name(), count = entry_count()] {
    std::vector<std::string> fused;
    for (const Launch& launch : *launches) {
      if (launch.region.exprs.size() > 1) fused.push_back(describe(launch.region));
    }
    return formatted("{} of {} matrices, on chip{}{}", name, count,
                     fused.empty() ? "" : ", fused with: ", joined(fused, "; "));
  };
  return {std::move(call), spread.operations * static_cast<double>(entry_count())};
}

std::vector<CompositeLaunch> BatchedComposite::plan(const std::vector<CompositeOperand>& inputs,
                                                    const std::vector<CompositeOperand>& outputs,
                                                    const ir::Target& target, const NewSlot& /*new_slot*/) const {
  BatchedWork work;
  for (const CompositeOperand& input : inputs) work.inputs.push_back(plain_input(input));
  for (const CompositeOperand& output : outputs)
    work.epilogues.push_back(plain_result(work.epilogues.size(), output.address.slot));
  return {plan_fused(work, target)};
}

}  // namespace tenure::schedules
