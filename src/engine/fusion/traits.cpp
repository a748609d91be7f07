#include "engine/fusion/traits.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/shape.hpp"
#include "compiler/schedules/contraction/tiling.hpp"
#include "compiler/schedules/region.hpp"

namespace tenure::engine {
namespace {

using ir::NodeKind;

/// A cap that prevents overflow: shared inputs are counted once for each path, so costs can double at every node.
constexpr std::int64_t max_cost = 1 << 20;
constexpr std::int64_t gather_cost = 8;
/// Memory is read in lines of about this size, so wider gaps cost no more.
constexpr std::size_t line_bytes = 64;

Traits stored_traits(const Shape& shape) { return {element_count(shape), element_count(shape)}; }

std::int64_t spacing_of(const ir::Operation& view) {
  auto spacing = static_cast<std::int64_t>(line_bytes / itemsize(view.dtype));
  for (const std::int64_t stride : view.layout.strides) {
    if (stride != 0) spacing = std::min(spacing, std::abs(stride));
  }
  return view.layout.moving_axes() != 0 ? spacing : 1;
}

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
    if (operation.order.is_tiled) {
      traits.product = all.size();
      traits.follows_product = true;
    } else if (operation.kind == NodeKind::Reduce) {
      traits.reduction = all.size();
      traits.product = as_input(node.inputs[0]).product;
    }
    if (operation.kind == NodeKind::Reduce || operation.kind == NodeKind::Contraction) {
      const std::int64_t depth = element_count(graph[node.inputs[0]].operation.shape, operation.axes);
      const auto is_small = [&](std::size_t id) { return 8 * as_input(id).footprint < traits.size; };
      if (byte_size(operation.shape, operation.dtype) > schedules::max_stored_product_bytes &&
          depth <= schedules::max_shallow_depth && std::ranges::all_of(node.inputs, is_small))
        traits.repeatable = all.size();
    }
    if (operation.kind == NodeKind::View || operation.kind == NodeKind::Elementwise) {
      traits.cost = schedules::op_cost(operation.op, operation.dtype);
      traits.footprint = 0;
      bool has_reduced_product = false;
      std::optional<std::int64_t> spacing;
      for (const std::size_t id : node.inputs) {
        const Traits input = as_input(id);
        traits.cost = std::min(traits.cost + input.cost, max_cost);
        if (!traits.reduction && input.size == traits.size) traits.reduction = input.reduction;
        if (input.size == traits.size) traits.repeatable = std::max(traits.repeatable, input.repeatable);
        traits.footprint = std::max(traits.footprint, std::min(input.footprint, traits.size));
        if (input.size == traits.size) spacing = std::min(spacing.value_or(input.spacing), input.spacing);
        has_reduced_product = has_reduced_product || (input.product && !input.follows_product);
        if (input.product && (input.size == traits.size || operation.kind == NodeKind::View))
          traits.product = std::max(traits.product, input.product);
      }
      traits.follows_product = traits.product && !has_reduced_product;
      traits.spacing = operation.kind == NodeKind::View ? spacing_of(operation) : spacing.value_or(1);
    }
    all.push_back(traits);
  }
  return all;
}

}  // namespace tenure::engine
