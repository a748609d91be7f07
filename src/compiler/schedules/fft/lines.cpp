// Fits the regions around a transform to its lines, and plans the kernel.
#include "compiler/schedules/fft/lines.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>

#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/fft/stage.hpp"
#include "compiler/schedules/reduce/teams.hpp"

namespace tenure::schedules::fft {
namespace {

/// These bound the size of a kernel, in which each item has the code between two transforms once for each of its
/// points.
constexpr std::size_t max_stages = 4;
constexpr int max_link_cost = 96;
constexpr int max_region_cost = 1024;

bool reads_slot(const Access& access, std::size_t slot) {
  return access.kind == AccessKind::Read && access.slot == slot;
}

/// The region with these of its axes, in this order. One past its last stands for a new axis of extent 1.
Region with_axes(Region region, const AxisList& sources) {
  std::vector<Axis> axes;
  for (const std::size_t source : sources) axes.push_back(source < region.axes.size() ? region.axes[source] : Axis{});
  for (Access& access : region.accesses) {
    Shape strides;
    for (const std::size_t source : sources) strides.push_back(access.layout.stride(source));
    access.layout.strides = strides;
  }
  region.axes = std::move(axes);
  return region;
}

/// Splits an axis along which an access steps over a multiple of `stride`, so that one part has exactly that stride.
void split_at(Region& region, std::size_t access, std::int64_t stride) {
  for (std::size_t axis = 0; axis < region.axes.size(); ++axis) {
    const std::int64_t step = region.accesses[access].layout.stride(axis);
    const std::int64_t extent = region.axes[axis].extent;
    if (step <= 0 || step >= stride || stride % step != 0 || step * extent <= stride || extent % (stride / step) != 0)
      continue;
    for (Access& each : region.accesses)
      each.layout.set_stride(region.axes.size(), each.layout.stride(axis) * (stride / step));
    region.axes[axis].extent = stride / step;
    region.axes.push_back({extent / (stride / step)});
    return;
  }
}

bool is_elementwise(const Region& region) {
  return has_only_short_work(region) &&
         std::ranges::count(region.axes, AxisRole::Outer, &Axis::role) == std::ssize(region.axes);
}

Port port_of(const BatchRegion& work) {
  Port port{launch_of(work)};
  const Region& region = port.launch.region;
  const std::size_t line = port.line_axis();
  const auto bytes_of = [&](const Access& access) {
    const std::int64_t count = access.touches_memory() ? region.count_of(access.layout.moving_axes()) : 0;
    // A strided write costs more than a strided read.
    return count * static_cast<std::int64_t>(itemsize(access.dtype)) * (access.kind == AccessKind::Write ? 4 : 1);
  };
  const ir::Layout& leading = std::ranges::max_element(region.accesses, {}, bytes_of)->layout;
  const std::int64_t between_lines = std::abs(leading.stride(line - 1));
  port.is_across = between_lines != 0 && between_lines < std::abs(leading.stride(line));
  port.is_paired = std::ranges::all_of(region.accesses, [&](const Access& access) {
    const auto is_odd = [](std::int64_t stride) { return stride % 2 != 0; };
    return !access.touches_memory() || access.layout.stride(line) != 1 ||
           (!is_odd(access.layout.offset) && std::ranges::count_if(access.layout.strides, is_odd) == 1);
  });
  return port;
}

Stage stage_of(const BatchedWork& work) {
  BatchRegion table = work.inputs[1];
  table.batch_rank = 1;
  Stage stage{static_cast<const Lines&>(*work.composite).transform, launch_of(table), port_of(work.inputs[0]), {}};
  for (const BatchRegion& epilogue : work.epilogues) stage.epilogues.push_back(port_of(epilogue));
  return stage;
}

KeyBuilder key_of(const LinePlan& plan) {
  KeyBuilder key;
  key.add(std::string_view("fft"), plan.stages.size(), plan.lines, plan.team, plan.is_ragged, plan.is_narrow);
  for (const Stage& stage : plan.stages) {
    stage.transform.add_to(key);
    key.add(stage.input.is_across, stage.input.is_paired, stage.epilogues.size());
    for (const Port& port : stage.epilogues) key.add(port.is_across, port.is_paired);
  }
  return key;
}

}  // namespace

std::int64_t max_points(Transform::Kind kind, DType dtype, bool is_across, const ir::Target& target) {
  // A CPU has a line in each lane in any case. So many points fill the last-level cache's share of a core.
  if (!target.has_groups()) return is_across ? 2048 : 16384;
  constexpr std::int64_t sector_bytes = 32;
  const int parts = part_count(dtype);
  if (is_across)
    return max_group_points(dtype, parts, target) * static_cast<std::int64_t>(itemsize(dtype)) / sector_bytes;
  return max_group_points(dtype, kind == Transform::Kind::Plain && is_complex(dtype) ? 1 : parts, target);
}

Lines::Lines(const Transform& transform, const Shape& batch, std::size_t axis) : transform(transform), axis(axis) {
  batch_rank = batch.size();
  Shape shape;
  for (std::size_t other = 0; other <= batch.size(); ++other) {
    if (other == axis) shape.push_back(transform.output_length());
    if (other == batch.size()) break;
    shape.push_back(batch[other]);
    (other < axis ? outer_ : inner_) *= batch[other];
  }
  results = {{transform.output_dtype(), shape}};
}

void Lines::add_attributes(KeyBuilder& key) const {
  transform.add_to(key);
  key.add(axis);
}

bool Lines::is_small_enough(const BatchRegion& work, const ir::Target& target) const {
  const Region& region = work.region;
  if (exchanges_by_parts(transform, target) && !is_light(region)) return false;
  return region.axes.size() <= max_rank && body_cost(region) * region.count_of(AxisRole::Nested) <= max_region_cost;
}

BatchRegion Lines::plain_result(std::size_t result, std::size_t slot) const {
  const std::int64_t length = transform.output_length();
  Region region;
  region.axes = {{outer_}, {inner_}, {length}};
  const ExprId element = region.add_value_of({AccessKind::OnChip, transform.output_dtype(), {{0, 0, 1}}, result});
  region.add_output(element, {{length * inner_, 1, inner_}}, slot);
  return {std::move(region), 2};
}

bool Lines::move_on_chip(BatchRegion& work, std::size_t slot) const {
  Region& region = work.region;
  const std::int64_t length = transform.output_length();
  const std::size_t line = work.batch_rank;
  if (region.count_of(first_axes(line)) != outer_ * inner_) return false;
  const std::vector<AxisMask> varying = varying_axes(region);
  for (const Expr& expr : region.exprs) {
    if (!expr.has_access() || !reads_slot(region.accesses[expr.source], slot)) continue;
    Access& access = region.accesses[expr.source];
    ir::Layout& layout = access.layout;
    std::int64_t count = 1;
    for (std::size_t batch = line; batch-- > 0; count *= region.axes[batch].extent) {
      const std::int64_t extent = region.axes[batch].extent;
      const bool is_inner = count < inner_;
      if (extent > 1 &&
          (layout.stride(batch) != count * (is_inner ? 1 : length) || (is_inner && count * extent > inner_)))
        return false;
    }
    // Offsets that are in range for the first line and for the last stay within each line.
    if (expr.kind == ExprKind::Gather && (inner_ > 1 || (varying[expr.operands[0]] & first_axes(line)) != 0))
      return false;
    if (access.offset_slot || layout.offset % inner_ != 0 || layout.stride(line) % inner_ != 0) return false;
    ir::Layout on_chip{{}, layout.offset / inner_};
    on_chip.set_stride(line, layout.stride(line) / inner_);
    const std::int64_t last = on_chip.offset + on_chip.stride(line) * (region.axes[line].extent - 1);
    if (std::min(on_chip.offset, last) < 0 || std::max(on_chip.offset, last) >= length) return false;
    access = {AccessKind::OnChip, access.dtype, std::move(on_chip)};
  }
  return true;
}

std::optional<BatchRegion> Lines::fused_epilogue(Region consumer, const ResultSlots& slots,
                                                 const ir::Target& target) const {
  Region region = prune(std::move(consumer));
  const std::size_t slot = slots.begin()->first;
  const auto found = std::ranges::find_if(region.accesses, [&](const Access& each) { return reads_slot(each, slot); });
  if (found == region.accesses.end() || !is_elementwise(region) || !is_small_enough({region}, target))
    return std::nullopt;

  // The strides of one read of the result tell the axes of the batch from that of the line.
  const auto read = static_cast<std::size_t>(found - region.accesses.begin());
  const std::int64_t outer_stride = inner_ * transform.output_length();
  split_at(region, read, inner_);
  split_at(region, read, outer_stride);
  const ir::Layout& layout = region.accesses[read].layout;
  AxisList batch;
  AxisList line;
  for (std::size_t each = 0; each < region.axes.size(); ++each) {
    const std::int64_t stride = layout.stride(each);
    if (region.axes[each].extent > 1)
      (stride >= outer_stride || (stride > 0 && stride < inner_) ? batch : line).push_back(each);
  }
  if (line.size() > 1) return std::nullopt;
  std::ranges::sort(batch, std::greater(), [&](std::size_t each) { return layout.stride(each); });
  batch.push_back(line.empty() ? region.axes.size() : line[0]);
  BatchRegion work{with_axes(std::move(region), batch), batch.size() - 1};
  if (!move_on_chip(work, slot) || (exchanges_by_parts(transform, target) && !port_of(work).run_start()))
    return std::nullopt;
  return work;
}

std::optional<BatchRegion> Lines::chained_input(const Chain& chain, const BatchRegion& input, const ResultSlots& slots,
                                                const ir::Target& target) const {
  const auto* earlier = dynamic_cast<const Lines*>(chain.back().composite);
  if (earlier == nullptr || chain.size() >= max_stages || earlier->transform.dtype != transform.dtype ||
      earlier->transform.points() != transform.points() || !is_elementwise(input.region) ||
      body_cost(input.region) > max_link_cost) {
    return std::nullopt;
  }
  BatchRegion link = input;
  if (!earlier->move_on_chip(link, slots.begin()->first)) return std::nullopt;
  if (exchanges_by_parts(transform, target) && (chain.back().epilogues.size() > 1 || !port_of(link).run_start()))
    return std::nullopt;
  return link;
}

CompositeLaunch Lines::plan_fused(const Chain& chain, const ir::Target& target) const {
  const auto plan = std::make_shared<LinePlan>();
  for (const BatchedWork& work : chain) plan->stages.push_back(stage_of(work));
  plan->line_count = outer_ * inner_;
  (target.has_groups() ? configure_line_groups : configure_line_loops)(*plan, target);

  Call call = call_of_parts(plan->launches(), key_of(*plan));
  call.group_count = plan->group_count;
  for (const std::int64_t parameter : plan->parameters) call.arguments.push_back(number(parameter));
  call.generate = [plan](const ir::Target& device) {
    ir::Kernel start;
    start.group_size = device.has_groups() ? plan->lines * plan->team : 1;
    const auto trace = [&] { device.has_groups() ? trace_line_groups(*plan) : trace_line_loops(*plan); };
    return lowering::lower(tracing::build_kernel(device, start, trace), device);
  };
  call.describe = [plan] {
    std::vector<std::string> names;
    for (const Stage& stage : plan->stages)
      names.push_back(formatted("{} {}", stage.transform.name(), stage.transform.length));
    return formatted("{} of {} lines, {}", joined(names), plan->line_count, describe_parts(plan->launches()));
  };
  const auto points = static_cast<std::uint64_t>(transform.points());
  const auto additions = static_cast<double>(5 * chain.size() * points * std::bit_width(points));
  return {std::move(call), additions * static_cast<double>(plan->line_count)};
}

}  // namespace tenure::schedules::fft
