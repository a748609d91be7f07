#include "engine/evaluation/steps.hpp"

#include <algorithm>

#include "compiler/ir/user_call.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/contraction/matmul.hpp"
#include "compiler/schedules/launch.hpp"
#include "compiler/schedules/sort/sort.hpp"
#include "engine/graph/matrix.hpp"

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

  Steps run(const Fusion& fusion) && {
    std::vector<schedules::Region> regions = build_regions(graph_, fusion);
    for (const std::size_t kernel : launch_order(fusion)) {
      const std::size_t node = fusion.kernels[kernel].stored[0];
      if (graph_[node].operation.kind == NodeKind::Result) continue;
      steps_.stages.emplace_back();
      kernel_ = kernel;
      switch (graph_[node].operation.kind) {
        case NodeKind::Matmul: add_matmul(node); break;
        case NodeKind::Sort: add_sort(node); break;
        case NodeKind::Call: add_user_call(node); break;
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
  void add(Step step) {
    step.kernel = kernel_;
    if (auto* call = std::get_if<schedules::Call>(&step.work)) remove_planned_offsets(call->arguments);
    if (auto* matmul = std::get_if<LibraryMatmul>(&step.work)) remove_planned_offsets(matmul->arguments);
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
      add_call(schedules::call_of(std::move(launch)), role, cost);
    }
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

  /// A sort's kernels go through all of their buffers, and rank what they read.
  runtime::KernelCost cost_of_sorting(const schedules::Call& call) const {
    constexpr double operations_per_byte = 12;
    return {bytes_of(call), operations_per_byte * bytes_of(call)};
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

  void add_sort(std::size_t node) {
    const ir::Operation& result = graph_[node].operation;
    const std::size_t keys = base_of(graph_[node].inputs[0]);
    schedules::SortTask task{
        graph_[keys].operation.dtype, result.sort_result, result.shape[0], result.shape[1], keys, node};
    if (const std::vector<std::size_t>& inputs = graph_[node].inputs; inputs.size() > 1) {
      const Shape& ranks = graph_[inputs[1]].operation.shape;
      task.ranks = {base_of(inputs[1]), ranks[1], ranks[0] > 1};
    }
    for (schedules::Call& call : schedules::plan_sort(task, target_, new_slot_)) {
      const runtime::KernelCost cost = cost_of_sorting(call);
      add_call(std::move(call), Step::Role::Compute, cost);
    }
  }

  /// A result that nothing holds any more has no node, and gets a temporary.
  std::vector<std::size_t> result_slots(std::size_t node) {
    const ir::UserCall& user = *graph_[node].operation.call;
    std::vector<std::size_t> slots(user.results.size(), node);
    for (std::size_t other = node + 1; other < graph_.size(); ++other) {
      if (graph_[other].operation.kind == NodeKind::Result && graph_[other].inputs[0] == node)
        slots[graph_[other].operation.result] = other;
    }
    for (std::size_t result = 0; result < slots.size(); ++result) {
      if (slots[result] == node)
        slots[result] = new_slot_(user.results[result].dtype, element_count(user.results[result].shape));
    }
    return slots;
  }

  void add_user_call(std::size_t node) {
    using Word = ir::UserCall::Word;
    const std::shared_ptr<const ir::UserCall>& user = graph_[node].operation.call;
    const std::vector<std::size_t>& inputs = graph_[node].inputs;
    schedules::Call call{user->content,
                         [user](const ir::Target& target) { return lowering::lower(*user->kernel, target); },
                         [user] { return user->description; }, user->group_count};
    call.is_open_ended = true;
    call.writes = result_slots(node);
    for (std::size_t result = 0; result < call.writes.size(); ++result) {
      if (const std::optional<std::size_t> start = user->results[result].start)
        add_region(copy_region(inputs[*start], call.writes[result]), Step::Role::CopyBase);
    }
    for (const Word& word : user->words) {
      if (word.kind == Word::Kind::Number) {
        call.arguments.push_back({Argument::Kind::Number, word.value});
        continue;
      }
      const std::size_t slot = (word.kind == Word::Kind::Result ? call.writes : inputs)[word.position];
      call.arguments.push_back(
          {word.kind == Word::Kind::Scalar ? Argument::Kind::Scalar : Argument::Kind::Address, word.value, slot});
      if (word.kind == Word::Kind::Input) call.reads.push_back(slot);
    }
    // Nothing is known of its loops, so each instruction counts once.
    const double items = static_cast<double>(user->group_count) * user->kernel->group_size;
    const runtime::KernelCost cost{bytes_of(call), items * user->kernel->size()};
    add_call(std::move(call), Step::Role::Overwrite, cost);
  }

  void add_matmul(std::size_t node) {
    const ir::Operation& result = graph_[node].operation;
    const std::vector<std::size_t>& inputs = graph_[node].inputs;
    const Shape& shape = result.shape;
    LibraryMatmul matmul{{.dtype = result.dtype, .m = shape[shape.size() - 2], .n = shape.back()}, {}};
    runtime::MatmulCall& call = matmul.call;
    call.k = graph_[inputs[0]].operation.shape.back();
    call.batch = element_count(shape) / call.m / call.n;

    const auto add_operand = [&](std::size_t input) {
      const ir::Operation& operand = graph_[input].operation;
      const ir::Layout layout = operand.kind == NodeKind::View ? operand.layout : ir::packed_layout(operand.shape);
      const auto element_bytes = static_cast<std::int64_t>(itemsize(call.dtype));
      matmul.arguments.push_back({Argument::Kind::Address, layout.offset * element_bytes, base_of(input),
                                  graph_[input].has_run_time_offset ? std::optional(input) : std::nullopt,
                                  element_bytes});
      return graph::as_matrices(operand.shape, layout).value();
    };
    call.a = add_operand(inputs[0]);
    call.b = add_operand(inputs[1]);
    matmul.arguments.push_back({Argument::Kind::Address, 0, node});
    if (!is_float(call.dtype) || !backend_.has_matmul_library()) return add_tiled_matmul(matmul);
    add({std::move(matmul), {base_of(inputs[0]), base_of(inputs[1])}, {node}});
  }

  void add_tiled_matmul(const LibraryMatmul& matmul) {
    const runtime::MatmulCall& call = matmul.call;
    const auto lines_of = [](const Argument& address, const runtime::MatrixOperand& matrices, bool are_packed) {
      return schedules::MatmulTask::Operand{address, are_packed ? matrices.leading_stride : 1,
                                            are_packed ? 1 : matrices.leading_stride, matrices.batch_stride};
    };
    const schedules::MatmulTask task{call.dtype,
                                     call.batch,
                                     call.m,
                                     call.n,
                                     call.k,
                                     lines_of(matmul.arguments[0], call.a, !call.a.transposed),
                                     lines_of(matmul.arguments[1], call.b, call.b.transposed),
                                     matmul.arguments[2].slot};
    runtime::KernelCost cost{0, 2 * static_cast<double>(call.batch * call.m * call.n) * static_cast<double>(call.k)};
    for (const Argument& address : matmul.arguments)
      cost.traffic_bytes += static_cast<double>(steps_.slot_bytes[address.slot]);
    add_call(schedules::plan_matmul(task, target_), Step::Role::Compute, cost);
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
