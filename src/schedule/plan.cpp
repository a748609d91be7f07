#include "schedule/plan.hpp"

#include <algorithm>
#include <variant>

#include "base/format.hpp"
#include "graph/matrix.hpp"
#include "kernels/launch.hpp"
#include "runtime/context.hpp"
#include "schedule/fusion.hpp"

namespace tenure::schedule {
namespace {

using kernels::Argument;

struct KernelCall {
  kernels::Launch launch;
  Hash key;
};

struct Step {
  std::variant<KernelCall, runtime::MatmulCall> call;
  /// For a matmul, the addresses of both operands and of the result.
  std::vector<Argument> arguments;
  std::vector<std::size_t> reads = {};
  std::vector<std::size_t> writes = {};
  /// The slots that no later step reads.
  std::vector<std::size_t> last_reads = {};
};

class Plan final : public runtime::GraphProgram {
 public:
  Plan(const ir::Graph& graph, const ir::Target& target) {
    for (const ir::GraphNode& node : graph)
      slot_bytes_.push_back(byte_size(node.operation.shape, node.operation.dtype));
    const kernels::NewSlot new_slot = [&](DType dtype, std::int64_t element_count) {
      slot_bytes_.push_back(byte_size({element_count}, dtype));
      return slot_bytes_.size() - 1;
    };

    const Fusion fusion = fuse(graph, target);
    std::vector<kernels::Region> regions = build_regions(graph, fusion);
    for (const std::size_t group : launch_order(fusion)) {
      const std::size_t first = fusion.groups[group].stored[0];
      if (graph[first].operation.kind == ir::NodeKind::Matmul) {
        add_matmul(graph, first);
        continue;
      }
      for (kernels::Launch& launch : kernels::plan_launches(std::move(regions[group]), target, new_slot)) {
        add_kernel(std::move(launch));
      }
    }

    std::vector<bool> is_read_later(slot_bytes_.size());
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      for (const std::size_t slot : step->reads) {
        if (!is_read_later[slot]) step->last_reads.push_back(slot);
        is_read_later[slot] = true;
      }
    }
  }

  void run(runtime::Context& context, std::vector<runtime::Slot>& slots) override {
    slots.resize(slot_bytes_.size());
    for (const Step& step : steps_) {
      for (const std::size_t slot : step.writes) slots[slot].buffer = context.pool().allocate(slot_bytes_[slot]);
      words_.clear();
      for (const Argument& argument : step.arguments) words_.push_back(word_of(argument, slots));
      std::visit([&](const auto& call) { start(context, call); }, step.call);
      ++context.counters().launches;
      for (const std::size_t slot : step.last_reads) {
        if (!slots[slot].keep) slots[slot].buffer = nullptr;
      }
    }
  }

  std::string describe() const override {
    std::string text;
    for (std::size_t number = 0; number < steps_.size(); ++number) {
      const Step& step = steps_[number];
      text += formatted("{}. {}\n   reads {}; writes {}\n", number + 1,
                        std::visit([](const auto& call) { return describe_call(call); }, step.call),
                        describe_slots(step.reads), describe_slots(step.writes));
    }
    return text;
  }

 private:
  void add_kernel(kernels::Launch launch) {
    std::vector<std::size_t> reads;
    std::vector<std::size_t> writes;
    for (const kernels::Access& access : launch.region.accesses) {
      if (access.kind == kernels::AccessKind::Position) continue;
      std::vector<std::size_t>& slots = access.kind == kernels::AccessKind::Read ? reads : writes;
      if (std::ranges::count(slots, access.slot) == 0) slots.push_back(access.slot);
    }
    std::vector<Argument> arguments = kernels::arguments_of(launch);
    const Hash key = kernels::kernel_key(launch);
    steps_.push_back({KernelCall{std::move(launch), key}, std::move(arguments), std::move(reads), std::move(writes)});
  }

  void add_matmul(const ir::Graph& graph, std::size_t node) {
    const ir::Operation& result = graph[node].operation;
    const Shape& shape = result.shape;
    runtime::MatmulCall call{.dtype = result.dtype, .m = shape[shape.size() - 2], .n = shape.back()};
    call.k = graph[graph[node].inputs[0]].operation.shape.back();
    call.batch = element_count(shape) / call.m / call.n;

    Step step{call, {}, {}, {node}};
    const auto add_operand = [&](std::size_t input) {
      const ir::Operation& operand = graph[input].operation;
      const bool is_view = operand.kind == ir::NodeKind::View;
      const ir::Layout layout = is_view ? operand.layout : ir::packed_layout(operand.shape);
      step.reads.push_back(is_view ? graph[input].inputs[0] : input);
      step.arguments.push_back({Argument::Kind::Address,
                                layout.offset * static_cast<std::int64_t>(itemsize(call.dtype)), step.reads.back()});
      return graph::as_matrices(operand.shape, layout).value();
    };
    call.a = add_operand(graph[node].inputs[0]);
    call.b = add_operand(graph[node].inputs[1]);
    step.arguments.push_back({Argument::Kind::Address, 0, node});
    step.call = call;
    steps_.push_back(std::move(step));
  }

  static std::uint64_t word_of(const Argument& argument, const std::vector<runtime::Slot>& slots) {
    if (argument.kind == Argument::Kind::Scalar) return slots[argument.slot].scalar;
    const runtime::Address base = argument.kind == Argument::Kind::Address ? slots[argument.slot].buffer->address() : 0;
    return base + static_cast<std::uint64_t>(argument.value);
  }

  void start(runtime::Context& context, const KernelCall& call) const {
    const auto kernel =
        context.kernels().get(call.key, [&] { return kernels::generate(call.launch, context.target()); });
    context.queue().launch(*kernel, call.launch.group_count, words_);
  }

  void start(runtime::Context& context, runtime::MatmulCall call) const {
    call.a.address = words_[0];
    call.b.address = words_[1];
    call.result = words_[2];
    context.queue().matmul(call);
  }

  static std::string describe_call(const KernelCall& call) {
    return formatted("{} {}", call.launch.schedule->name, kernels::describe(call.launch.region));
  }

  static std::string describe_call(const runtime::MatmulCall& call) {
    return formatted("library matmul, {}: {} of ({}, {}) @ ({}, {})", dtype_name(call.dtype), call.batch, call.m,
                     call.k, call.k, call.n);
  }

  std::string describe_slots(const std::vector<std::size_t>& slots) const {
    std::vector<std::string> parts;
    parts.reserve(slots.size());
    for (const std::size_t slot : slots)
      parts.push_back(formatted("t{} ({})", slot, format_bytes(static_cast<double>(slot_bytes_[slot]))));
    return parts.empty() ? "nothing" : joined(parts);
  }

  /// The graph's nodes, then the temporaries.
  std::vector<std::size_t> slot_bytes_;
  std::vector<Step> steps_;
  /// The arguments of the step being started.
  std::vector<std::uint64_t> words_;
};

}  // namespace

std::unique_ptr<runtime::GraphProgram> make_plan(const ir::Graph& graph, const ir::Target& target) {
  return std::make_unique<Plan>(graph, target);
}

}  // namespace tenure::schedule
