#include "engine/fusion/traits.hpp"

#include <algorithm>

#include "compiler/schedules/region.hpp"

namespace tenure::engine {
namespace {

using ir::NodeKind;

/// A cap that prevents overflow: shared inputs are counted once for each path, so costs can double at every node.
constexpr std::int64_t max_cost = 1 << 20;
constexpr std::int64_t gather_cost = 8;

Traits stored_traits(const Shape& shape) { return {element_count(shape), element_count(shape)}; }

}  // namespace

std::vector<Traits> find_traits(const ir::Graph& graph, const std::vector<bool>& is_stored) {
  std::vector<Traits> all;
  all.reserve(graph.size());
  const auto as_input = [&](std::size_t id) {
    return is_stored[id] ? stored_traits(graph[id].operation.shape) : all[id];
  };

  for (const ir::GraphNode& node : graph) {
    const ir::Operation& operation = node.operation;
    Traits traits = stored_traits(operation.shape);
    if (operation.kind == NodeKind::Scalar) traits.cost = 0;
    if (operation.kind == NodeKind::Gather)
      traits.cost = std::min(gather_cost + as_input(node.inputs[1]).cost, max_cost);
    if (operation.kind == NodeKind::Reduce) traits.reduction = all.size();
    if (operation.kind == NodeKind::View || operation.kind == NodeKind::Elementwise) {
      traits.cost = schedules::op_cost(operation.op, operation.dtype);
      traits.footprint = 0;
      for (const std::size_t id : node.inputs) {
        const Traits input = as_input(id);
        traits.cost = std::min(traits.cost + input.cost, max_cost);
        if (!traits.reduction && input.size == traits.size) traits.reduction = input.reduction;
        traits.footprint = std::max(traits.footprint, std::min(input.footprint, traits.size));
      }
    }
    all.push_back(traits);
  }
  return all;
}

}  // namespace tenure::engine
