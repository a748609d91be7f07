#include "engine/fusion/traits.hpp"

#include <algorithm>
#include <cstdlib>

#include "compiler/schedules/region.hpp"

namespace tenure::engine {
namespace {

using ir::NodeKind;

/// A cap that prevents overflow: shared inputs are counted once for each path, so costs can double at every node.
constexpr std::int64_t max_cost = 1 << 20;
constexpr std::int64_t gather_cost = 8;

Traits stored_traits(const Shape& shape) {
  Traits traits{element_count(shape), element_count(shape)};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) traits.fast_axis = axis;
  }
  return traits;
}

/// The axis that moves along the source's fast axis in the smallest steps, else the one with the smallest stride.
std::size_t fast_axis_of_view(const ir::Operation& view, const Shape& source, std::size_t source_fast_axis) {
  const std::int64_t step = ir::packed_layout(source).stride(source_fast_axis);
  const auto rank = [&](std::size_t axis) {
    const std::int64_t stride = std::abs(view.layout.stride(axis));
    const bool follows_fast_axis = step != 0 && stride >= step && stride < step * source[source_fast_axis];
    return std::pair(!follows_fast_axis, stride);
  };
  const schedules::AxisList moving = schedules::axes_in(view.layout.moving_axes());
  return moving.empty() ? 0 : std::ranges::min(moving, {}, rank);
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
    if (operation.kind == NodeKind::Reduce) {
      traits.reduction = all.size();
      traits.reduces_fast_axis = has_axis(operation.axes, as_input(node.inputs[0]).fast_axis);
    }
    if (operation.kind == NodeKind::View || operation.kind == NodeKind::Elementwise) {
      traits.cost = schedules::op_cost(operation.op, operation.dtype);
      traits.footprint = 0;
      for (const std::size_t id : node.inputs) {
        const Traits input = as_input(id);
        const Shape& shape = graph[id].operation.shape;
        traits.cost = std::min(traits.cost + input.cost, max_cost);
        if (!traits.reduction && input.size == traits.size) traits.reduction = input.reduction;
        if (input.footprint <= traits.footprint) continue;
        traits.footprint = std::min(input.footprint, traits.size);
        if (operation.kind == NodeKind::View) {
          traits.fast_axis = fast_axis_of_view(operation, shape, input.fast_axis);
        } else if (input.size > 1) {
          traits.fast_axis = input.fast_axis + operation.shape.size() - shape.size();
        }
      }
    }
    all.push_back(traits);
  }
  return all;
}

}  // namespace tenure::engine
