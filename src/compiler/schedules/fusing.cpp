#include "compiler/schedules/fusing.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "compiler/schedules/schedules.hpp"

namespace tenure::schedules {
namespace {

constexpr Schedule batched_schedule{"batched", nullptr, nullptr};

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

void add_new(std::vector<std::size_t>& known, const std::vector<std::size_t>& slots) {
  for (const std::size_t slot : slots) {
    if (std::ranges::count(known, slot) == 0) known.push_back(slot);
  }
}

}  // namespace

bool has_only_short_work(const Region& region) {
  const auto is_plain = [](const Expr& expr) {
    return expr.kind != ExprKind::Scatter && expr.kind != ExprKind::Scan && expr.kind != ExprKind::Dot &&
           expr.kind != ExprKind::Attention;
  };
  return std::ranges::all_of(region.exprs, is_plain) && region.mask_of(AxisRole::Depth) == 0 &&
         region.count_of(AxisRole::Row) <= max_short_row && !has_many_inversions(region);
}

Launch launch_of(BatchRegion work) {
  BatchRegion merged = with_merged_batch(std::move(work));
  const AxisMask fixed = first_axes(merged.region.axes.size()) & ~first_axes(merged.batch_rank);
  return {std::move(merged.region), &batched_schedule, {.fixed_axes = fixed}};
}

Call call_of_parts(const std::vector<Launch>& parts, KeyBuilder key) {
  Call call;
  for (const Launch& launch : parts) {
    const Call part = call_of(launch);
    key.add(part.key.low, part.key.high);
    call.arguments.insert(call.arguments.end(), part.arguments.begin(), part.arguments.end());
    add_new(call.reads, part.reads);
    add_new(call.writes, part.writes);
  }
  call.key = key.hash();
  return call;
}

std::string describe_parts(const std::vector<Launch>& parts) {
  std::vector<std::string> fused;
  for (const Launch& launch : parts) {
    if (launch.region.exprs.size() > 1) fused.push_back(describe(launch.region));
  }
  return formatted("on chip{}{}", fused.empty() ? "" : ", fused with: ", joined(fused, "; "));
}

BatchRegion FusingComposite::plain_input(const CompositeOperand& input) const {
  Region region;
  for (const std::int64_t extent : input.shape) region.axes.push_back({extent});
  const ExprId element = region.add_value_of(
      {AccessKind::Read, input.dtype, input.layout, input.address.slot, 0, input.address.offset_slot});
  region.add_output(element, {}, 0);
  region.accesses.back().kind = AccessKind::OnChip;
  return {std::move(region), batch_rank};
}

std::optional<BatchRegion> FusingComposite::fused_input(Region producer, const CompositeOperand& input,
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

std::vector<CompositeLaunch> FusingComposite::plan(const std::vector<CompositeOperand>& inputs,
                                                   const std::vector<CompositeOperand>& outputs,
                                                   const ir::Target& target, const NewSlot& /*new_slot*/) const {
  BatchedWork work{this};
  for (const CompositeOperand& input : inputs) work.inputs.push_back(plain_input(input));
  for (const CompositeOperand& output : outputs)
    work.epilogues.push_back(plain_result(work.epilogues.size(), output.address.slot));
  return {plan_fused({work}, target)};
}

}  // namespace tenure::schedules
