#include "engine/evaluation/steps.hpp"

#include <algorithm>

#include "compiler/schedules/composite.hpp"
#include "compiler/schedules/launch.hpp"
#include "engine/fusion/batched.hpp"
#include "engine/fusion/blocks.hpp"
#include "engine/fusion/index_checks.hpp"

namespace tenure::engine {
namespace {

using ir::NodeKind;
using schedules::Argument;

class StepBuilder {
 public:
  StepBuilder(const ir::Graph& graph, runtime::Backend& backend) : graph_(graph), backend_(backend) {
    for (const ir::GraphNode& node : graph)
      steps_.slot_bytes.push_back(byte_size(node.operation.shape, node.operation.dtype));
  }

  Steps run(const Fusion& given) && {
    std::vector<schedules::Region> regions = build_regions(graph_, given);
    const auto locate = [this](std::size_t node) { return operand_of(node); };
    const std::optional<BatchedFusion> batched = fuse_into_batched(graph_, given, regions, locate, target_);
    const Fusion& fusion = batched ? batched->fusion : given;
    const std::vector<KernelRun> runs = runs_in_blocks(graph_, fusion, regions, target_);
    const FoldedChecks checks = fold_index_checks(
        fusion, regions, batched ? std::vector<bool>(regions.size()) : find_plain(fusion, runs), target_);
    for (const KernelRun& run : runs) {
      const std::size_t kernel = run.kernels[0];
      const std::size_t node = fusion.kernels[kernel].stored[0];
      if (graph_[node].operation.kind == NodeKind::Result || (batched && batched->is_taken[kernel]) ||
          checks.is_folded[kernel])
        continue;
      steps_.stages.emplace_back();
      kernel_ = kernel;
      for (auto [reset, end] = checks.resets.equal_range(kernel); reset != end; ++reset)
        add_region(reset->second, Step::Role::Compute);
      if (run.kernels.size() > 1) {
        add_blocks(run, regions);
        continue;
      }
      if (batched && batched->work.contains(kernel)) {
        const schedules::Chain& chain = batched->work.at(kernel);
        add_launch(chain.back().composite->plan_fused(chain, target_), Step::Role::Compute);
        continue;
      }
      switch (graph_[node].operation.kind) {
        case NodeKind::Composite: add_composite(node); break;
        case NodeKind::Empty: add({Allocation{}, {}, {node}}); break;
        case NodeKind::Update:
          add_base_copy(node, regions[kernel]);
          add_region(std::move(regions[kernel]), Step::Role::Overwrite);
          break;
        default: add_region(std::move(regions[kernel]), Step::Role::Compute);
      }
    }
    return std::move(steps_);
  }

 private:
  /// For each kernel, whether its region runs as it is.
  std::vector<bool> find_plain(const Fusion& fusion, const std::vector<KernelRun>& runs) const {
    std::vector<bool> is_plain(fusion.kernels.size());
    for (const KernelRun& run : runs) {
      const NodeKind kind = graph_[fusion.kernels[run.kernels[0]].stored[0]].operation.kind;
      is_plain[run.kernels[0]] = run.kernels.size() == 1 && (kind == NodeKind::Update || !ir::is_always_stored(kind));
    }
    return is_plain;
  }

  void add(Step step) {
    step.kernel = kernel_;
    if (auto* call = std::get_if<schedules::Call>(&step.work)) remove_planned_offsets(call->arguments);
    if (auto* routine = std::get_if<Routine>(&step.work)) remove_planned_offsets(routine->arguments);
    steps_.stages.back().push_back(std::move(step));
  }

  /// Each run adds its own offset in the place of the one that was planned with.
  void remove_planned_offsets(std::vector<Argument>& arguments) const {
    for (Argument& argument : arguments) {
      if (argument.offset_slot)
        argument.value -= graph_[*argument.offset_slot].operation.layout.offset * argument.element_bytes;
    }
  }

  void add_call(schedules::Call call, Step::Role role, const runtime::KernelCost& cost) {
    std::vector<std::size_t> reads = call.reads;
    std::vector<std::size_t> writes = call.writes;
    add({std::move(call), std::move(reads), std::move(writes), role, cost});
  }

  void add_region(schedules::Region region, Step::Role role) {
    for (schedules::Launch& launch : schedules::plan_launches(std::move(region), target_, new_slot_)) {
      const runtime::KernelCost cost = cost_of(launch.region);
      const std::optional<DType> product_dtype = product_dtype_of(launch.region);
      add_call(schedules::call_of(std::move(launch)), role, cost);
      steps_.stages.back().back().product_dtype = product_dtype;
    }
  }

  void add_blocks(const KernelRun& run, const std::vector<schedules::Region>& regions) {
    // A block is not the node's value, so it gets a slot of its own.
    std::map<std::size_t, std::size_t> slots;
    for (const auto& [node, size_bytes] : run.block_bytes)
      slots[node] = new_slot_(uint8, static_cast<std::int64_t>(size_bytes));
    for (std::int64_t first = 0; first < run.extent; first += run.block_extent) {
      for (std::size_t member = 0; member < run.kernels.size(); ++member) {
        schedules::Region block = run.block_of(member, regions[run.kernels[member]], first);
        for (schedules::Access& access : block.accesses) {
          if (slots.contains(access.slot)) access.slot = slots.at(access.slot);
        }
        add_region(std::move(block), Step::Role::Compute);
      }
    }
  }

  static std::optional<DType> product_dtype_of(const schedules::Region& region) {
    const auto dot = std::ranges::find(region.exprs, schedules::ExprKind::Dot, &schedules::Expr::kind);
    return dot != region.exprs.end() && is_float(dot->dtype) ? std::optional(dot->dtype) : std::nullopt;
  }

  runtime::KernelCost cost_of(const schedules::Region& region) const {
    double points = 1;
    std::int64_t longest_nested = 1;
    for (const schedules::Axis& axis : region.axes) {
      if (axis.role == schedules::AxisRole::Nested) longest_nested = std::max(longest_nested, axis.extent);
      if (axis.role == schedules::AxisRole::Outer || axis.role == schedules::AxisRole::Row)
        points *= static_cast<double>(axis.extent);
    }
    points *= static_cast<double>(longest_nested);
    runtime::KernelCost cost{0, points * schedules::body_cost(region)};
    if (const std::optional<schedules::ExprId> tiled = schedules::find_tiled(region)) {
      // Attention makes two products, over its scores and not over its results.
      const auto depth = static_cast<double>(region.count_of(schedules::AxisRole::Depth));
      const double per_point = region.exprs[*tiled].kind == schedules::ExprKind::Dot ? 2 : schedules::body_cost(region);
      cost.operations = schedules::find_attention(region) ? 4 * points : cost.operations + per_point * points * depth;
      points *= depth;
    }
    for (const schedules::Access& access : region.accesses) {
      if (access.kind == schedules::AccessKind::Position) continue;
      cost.traffic_bytes += std::min(points * static_cast<double>(itemsize(access.dtype)),
                                     static_cast<double>(steps_.slot_bytes[access.slot]));
    }
    return cost;
  }

  double bytes_of(const schedules::Call& call) const {
    double total = 0;
    for (const auto* slots : {&call.reads, &call.writes}) {
      for (const std::size_t slot : *slots) total += static_cast<double>(steps_.slot_bytes[slot]);
    }
    return total;
  }

  schedules::Region copy_region(std::size_t from, std::size_t to, const ir::StridedRange& part) const {
    schedules::Region region;
    for (const std::int64_t extent : part.shape) region.axes.push_back({extent});
    const DType dtype = graph_[from].operation.dtype;
    region.add_output(region.add_value_of({schedules::AccessKind::Read, dtype, part.layout, from}), part.layout, to);
    return region;
  }

  schedules::Region copy_region(std::size_t from, std::size_t to) const {
    const Shape flat = {element_count(graph_[from].operation.shape)};
    return copy_region(from, to, {flat, ir::packed_layout(flat)});
  }

  /// An Update that reads its base, as a stencil's step does, cannot take that over. If it writes nearly all of a large
  /// one, only the rest is copied, where further launches are cheap.
  void add_base_copy(std::size_t node, const schedules::Region& update) {
    constexpr std::int64_t min_size = 1 << 18;
    const ir::Operation& result = graph_[node].operation;
    const std::size_t base = graph_[node].inputs[0];
    const ir::StridedRange written{graph_[graph_[node].inputs[1]].operation.shape, result.layout};
    const std::int64_t size = element_count(result.shape);
    const auto reads_base = [&](const schedules::Access& access) {
      return access.kind == schedules::AccessKind::Read && access.slot == base;
    };
    std::optional<std::vector<ir::StridedRange>> rest;
    if (target_.has_vector_loops() && graph_[node].inputs.size() == 2 && size >= min_size &&
        element_count(written.shape) >= size / 4 * 3 &&
        std::ranges::any_of(schedules::prune(update).accesses, reads_base)) {
      rest = ir::gaps_around(written, size);
    }
    if (!rest) return add_region(copy_region(base, node), Step::Role::CopyBase);
    for (const ir::StridedRange& gap : *rest) add_region(copy_region(base, node, gap), Step::Role::Compute);
  }

  /// The slot that an input is read from.
  std::size_t base_of(std::size_t node) const {
    return graph_[node].operation.kind == NodeKind::View ? graph_[node].inputs[0] : node;
  }

  schedules::CompositeOperand operand_of(std::size_t node) const {
    const ir::Operation& operand = graph_[node].operation;
    const ir::Layout layout = operand.kind == NodeKind::View ? operand.layout : ir::packed_layout(operand.shape);
    const auto element_bytes = static_cast<std::int64_t>(itemsize(operand.dtype));
    // The offset of an Update says where it writes, not where its value starts.
    const bool is_moved = operand.kind == NodeKind::View && graph_[node].has_run_time_offset;
    return {operand.dtype,
            operand.shape,
            layout,
            {Argument::Kind::Address, layout.offset * element_bytes, base_of(node),
             is_moved ? std::optional(node) : std::nullopt, element_bytes}};
  }

  /// A result that nothing holds any more has no node, and gets a temporary.
  std::vector<schedules::CompositeOperand> results_of(std::size_t node) {
    const std::vector<schedules::Composite::Result>& wanted = graph_[node].operation.composite->results;
    if (wanted.empty()) return {operand_of(node)};
    std::vector<std::size_t> slots(wanted.size(), node);
    for (std::size_t other = node + 1; other < graph_.size(); ++other) {
      if (graph_[other].operation.kind == NodeKind::Result && graph_[other].inputs[0] == node)
        slots[graph_[other].operation.result] = other;
    }
    std::vector<schedules::CompositeOperand> results;
    for (const auto& [dtype, shape, start] : wanted) {
      const std::size_t slot =
          slots[results.size()] != node ? slots[results.size()] : new_slot_(dtype, element_count(shape));
      results.push_back({dtype, shape, ir::packed_layout(shape), schedules::address(slot)});
      if (start) add_region(copy_region(graph_[node].inputs[*start], slot), Step::Role::CopyBase);
    }
    return results;
  }

  void add_composite(std::size_t node) {
    const schedules::Composite& composite = *graph_[node].operation.composite;
    std::vector<schedules::CompositeOperand> inputs;
    for (const std::size_t input : graph_[node].inputs) inputs.push_back(operand_of(input));
    const std::vector<schedules::CompositeOperand> results = results_of(node);
    const Step::Role role = composite.results.empty() ? Step::Role::Compute : Step::Role::Overwrite;
    if (!inputs.empty() && backend_.has_routine(composite.name(), inputs[0].dtype))
      return add_routine(composite, inputs, results, role);
    const std::vector<schedules::CompositeLaunch> launches = composite.plan(inputs, results, target_, new_slot_);
    for (std::int64_t round = 0; round < composite.round_count(); ++round) {
      for (schedules::CompositeLaunch launch : launches) {
        for (Argument& argument : launch.call.arguments) {
          if (argument.kind == Argument::Kind::Round) argument = schedules::number(round);
        }
        add_launch(std::move(launch), role);
      }
    }
  }

  void add_launch(schedules::CompositeLaunch launch, Step::Role role) {
    const runtime::KernelCost cost{bytes_of(launch.call), launch.operations};
    add_call(std::move(launch.call), role, cost);
  }

  void add_routine(const schedules::Composite& composite, const std::vector<schedules::CompositeOperand>& inputs,
                   const std::vector<schedules::CompositeOperand>& results, Step::Role role) {
    Routine routine{{composite.name(), composite.routine_flags(), {}}, {}};
    const auto slots_of = [&](const std::vector<schedules::CompositeOperand>& operands) {
      std::vector<std::size_t> slots;
      for (const auto& [dtype, shape, layout, address] : operands) {
        routine.call.operands.push_back({dtype, shape, layout});
        routine.arguments.push_back(address);
        slots.push_back(address.slot);
      }
      return slots;
    };
    std::vector<std::size_t> reads = slots_of(inputs);
    std::vector<std::size_t> writes = slots_of(results);
    // A routine reads what a result starts from only there, so that the result can take over the memory.
    for (const schedules::Composite::Result& result : composite.results) {
      if (!result.start) continue;
      reads.erase(std::ranges::find(reads, inputs[*result.start].address.slot));
      routine.arguments[*result.start] = schedules::number(0);
    }
    if (const std::int64_t size_bytes = backend_.workspace_bytes(routine.call); size_bytes > 0) {
      const Argument workspace = schedules::address(new_slot_(uint8, size_bytes));
      writes.push_back(slots_of({{uint8, {size_bytes}, {}, workspace}})[0]);
    }
    add({std::move(routine), std::move(reads), std::move(writes), role});
  }

  const ir::Graph& graph_;
  runtime::Backend& backend_;
  const ir::Target& target_ = backend_.properties().target;
  Steps steps_;
  std::size_t kernel_ = 0;
  const schedules::NewSlot new_slot_ = [this](DType dtype, std::int64_t element_count) {
    steps_.slot_bytes.push_back(byte_size({element_count}, dtype));
    return steps_.slot_bytes.size() - 1;
  };
};

}  // namespace

Steps steps_for(const ir::Graph& graph, const Fusion& fusion, runtime::Backend& backend) {
  return StepBuilder(graph, backend).run(fusion);
}

}  // namespace tenure::engine
