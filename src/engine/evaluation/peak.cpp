#include "engine/evaluation/peak.hpp"

#include <algorithm>
#include <set>

#include "compiler/schedules/composite.hpp"
#include "engine/evaluation/batches.hpp"
#include "engine/evaluation/steps.hpp"

namespace tenure::engine {
namespace {

using ir::NodeKind;

bool has_results(const ir::Operation& operation) {
  return operation.composite && !operation.composite->results.empty();
}

/// A Composite stands for all its results, since it makes them together.
std::size_t memory_of(const ir::GraphNode& node) {
  const ir::Operation& operation = node.operation;
  if (operation.kind == NodeKind::Result) return 0;
  if (!has_results(operation)) return runtime::allocated_bytes(byte_size(operation.shape, operation.dtype));
  std::size_t total_bytes = 0;
  for (const schedules::Composite::Result& result : operation.composite->results)
    total_bytes += runtime::allocated_bytes(byte_size(result.shape, result.dtype));
  return total_bytes;
}

/// A slot is taken to live until the end of the last stage that uses it.
runtime::GraphMemory use_of(const Steps& steps, const std::vector<runtime::Slot>& slots) {
  std::vector<std::size_t> last_stages(steps.slot_bytes.size());
  for (std::size_t stage = 0; stage < steps.stages.size(); ++stage) {
    for (const Step& step : steps.stages[stage]) {
      for (const std::size_t slot : step.reads) last_stages[slot] = stage;
    }
  }
  runtime::GraphMemory use;
  std::set<std::size_t> live;
  for (std::size_t stage = 0; stage < steps.stages.size(); ++stage) {
    for (const Step& step : steps.stages[stage]) {
      for (const std::size_t slot : step.writes) {
        if (live.insert(slot).second) use.left_bytes += runtime::allocated_bytes(steps.slot_bytes[slot]);
      }
    }
    use.peak_bytes = std::max(use.peak_bytes, use.left_bytes);
    std::erase_if(live, [&](std::size_t slot) {
      if (last_stages[slot] > stage || (slot < slots.size() && slots[slot].keep)) return false;
      use.left_bytes -= runtime::allocated_bytes(steps.slot_bytes[slot]);
      return true;
    });
  }
  return use;
}

runtime::GraphMemory planned_use(const graph::Subgraph& subgraph, const ir::Graph& graph, runtime::Context& context) {
  return use_of(steps_for(graph, fuse(graph, context.target()), context.backend()), subgraph.slots());
}

bool may_stay_on_chip(const ir::GraphNode& node) {
  return node.operation.composite && !node.operation.composite->stores_results();
}

bool is_in_memory(const ir::GraphNode& node) {
  return node.is_output || node.operation.kind == NodeKind::Input || ir::is_always_stored(node.operation.kind);
}

}  // namespace

std::size_t peak_bytes(std::span<const graph::NodePtr> roots) {
  if (roots.empty()) return 0;
  runtime::Context& context = roots[0]->context;
  runtime::GraphMemory total;
  for_each_batch(roots, [&](const graph::Subgraph& subgraph) {
    const ir::Graph graph = subgraph.graph();
    const std::optional<runtime::GraphMemory> own = context.backend().memory_for(graph);
    const runtime::GraphMemory use = own ? *own : planned_use(subgraph, graph, context);
    total = {std::max(total.peak_bytes, total.left_bytes + use.peak_bytes), total.left_bytes + use.left_bytes};
  });
  return total.peak_bytes;
}

graph::NodePtr first_part_within(const graph::Subgraph& subgraph, std::uint64_t limit_bytes) {
  // Kernels have temporaries too.
  const std::uint64_t room_bytes = limit_bytes - limit_bytes / 32;
  const ir::Graph graph = subgraph.graph();
  std::size_t total_bytes = 0;
  for (const ir::GraphNode& node : graph) total_bytes += is_in_memory(node) ? memory_of(node) : 0;
  if (total_bytes <= room_bytes) return nullptr;
  // Results that stay on chip take no memory, and cutting there would only add to it.
  runtime::Context& context = subgraph.entries()[0].node->context;
  if (context.properties().runs_kernels && std::ranges::any_of(graph, may_stay_on_chip)) {
    std::size_t planned_bytes = planned_use(subgraph, graph, context).peak_bytes;
    for (const ir::GraphNode& node : graph)
      planned_bytes += node.operation.kind == NodeKind::Input ? memory_of(node) : 0;
    if (planned_bytes <= room_bytes) return nullptr;
  }

  // The best is an output, or else what saves the most memory once it stands for its graph.
  std::optional<std::pair<bool, double>> best_merit;
  std::size_t best = 0;
  std::vector<std::set<std::size_t>> sources(graph.size());
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const ir::GraphNode& node = graph[position];
    for (const std::size_t input : node.inputs) {
      sources[position].insert(sources[input].begin(), sources[input].end());
      if (is_in_memory(graph[input])) sources[position].insert(input);
    }
    std::size_t read_bytes = 0;
    for (const std::size_t source : sources[position]) read_bytes += memory_of(graph[source]);
    const bool has_value = node.operation.kind != NodeKind::View && !has_results(node.operation);
    const bool gains = node.is_output || read_bytes > memory_of(node) || (read_bytes > 0 && is_in_memory(node));
    if (!has_value || !gains || read_bytes + memory_of(node) > limit_bytes) continue;
    const std::pair merit(node.is_output, static_cast<double>(read_bytes) - static_cast<double>(memory_of(node)));
    if (best_merit && merit <= *best_merit) continue;
    best_merit = merit;
    best = position;
  }
  return best_merit ? subgraph.node_at(best) : nullptr;
}

}  // namespace tenure::engine
