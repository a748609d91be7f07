#include "library/streaming/rules.hpp"

#include <algorithm>

#include "library/ops/contract.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/matmul.hpp"

namespace tenure::streaming {
namespace {

using ir::NodeKind;
using ir::Reducer;

/// The range with step 1, extended to just before its next index, so that the boxes of neighbouring blocks touch.
Range unbroken(const Range& range, std::int64_t axis_extent) {
  return {range.start, std::min(range.extent * range.step, axis_extent - range.start)};
}

VertexBox broadcast_from(const JobGraph& graph, std::size_t input, const Box& box) {
  const Shape& shape = graph[input].shape();
  Box own(box.end() - static_cast<std::ptrdiff_t>(shape.size()), box.end());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) own[axis] = shape[axis] == 1 ? Range{} : own[axis];
  return {input, own};
}

/// The box of the vertex's loops that computes a box of its result.
Box loops_for(const JobGraph& graph, const Vertex& vertex, const Box& box) {
  const Shape input = loops_of(graph, vertex).extents;
  if (vertex.kind() == NodeKind::Rows) return {box[0], {0, input[1]}};
  Shape kept = input;
  for (std::size_t axis = 0; axis < kept.size(); ++axis)
    kept[axis] = has_axis(vertex.operation.axes, axis) ? 1 : kept[axis];
  Box loops = realigned(box, vertex.shape(), kept);
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (has_axis(vertex.operation.axes, axis)) loops[axis] = {0, input[axis]};
  }
  return loops;
}

/// An Update needs its base unless the new values cover the whole box, and needs the values unless they miss the box.
std::vector<VertexBox> inputs_for_update(const Vertex& update, const Box& box) {
  const std::optional<Box> written = clipped(update.place, box);
  std::vector<VertexBox> parts;
  if (written != box) parts.push_back({update.inputs[0], box});
  if (written) parts.push_back({update.inputs[1], relative_to(update.place, *written)});
  return parts;
}

Tensor compute_update(const Vertex& update, const Box& box, std::span<const Tensor> inputs) {
  if (update.strategy == Strategy::Whole) {
    const std::optional<Tensor> offsets = inputs.size() > 2 ? std::optional(inputs[2]) : std::nullopt;
    return ops::update(inputs[0], update.operation.layout, inputs[1], offsets, update.operation.op);
  }
  if (inputs.size() == 1) return inputs[0];
  const Box written = relative_to(box, clipped(update.place, box).value());
  return ops::update(inputs[0], restricted(ir::packed_layout(extents_of(box)), written), inputs[1]);
}

Tensor recorded(runtime::Context& context, ir::Operation operation, const Shape& shape,
                std::span<const Tensor> inputs) {
  operation.shape = shape;
  graph::Inputs nodes;
  std::ranges::transform(inputs, nodes.begin(), core::node_of);
  return core::wrap(graph::make_node(context, std::move(operation), std::move(nodes)));
}

}  // namespace

Box computable_box(const Vertex& vertex, Box wanted) {
  const Shape& shape = vertex.shape();
  if (vertex.strategy == Strategy::Whole || (vertex.rows && vertex.rows->joins_rows)) return whole_box(shape);
  if (vertex.kind() == NodeKind::Rows) wanted[1] = {0, shape[1]};
  if (vertex.kind() == NodeKind::Update) std::ranges::transform(wanted, shape, wanted.begin(), unbroken);
  if (vertex.kind() == NodeKind::Scan) {
    const std::size_t axis = scan_axis(vertex);
    wanted[axis] = vertex.strategy == Strategy::Carried ? unbroken(wanted[axis], shape[axis]) : Range{0, shape[axis]};
  }
  return wanted;
}

std::vector<VertexBox> inputs_for(const JobGraph& graph, const Vertex& vertex, const Box& box) {
  std::vector<VertexBox> parts;
  if (vertex.strategy == Strategy::Whole) {
    for (const std::size_t input : vertex.inputs) parts.push_back(graph.all_of(input));
    return parts;
  }
  switch (vertex.kind()) {
    case NodeKind::Reduce:
    case NodeKind::Contraction:
    case NodeKind::Rows: return inputs_for_loops(graph, vertex, loops_for(graph, vertex, box));
    case NodeKind::Update: return inputs_for_update(vertex, box);
    case NodeKind::Gather:
      return {graph.all_of(graph.base_of(vertex.inputs[0])), broadcast_from(graph, vertex.inputs[1], box)};
    default:
      for (const std::size_t input : vertex.inputs) parts.push_back(broadcast_from(graph, input, box));
      return parts;
  }
}

std::vector<VertexBox> inputs_for_loops(const JobGraph& graph, const Vertex& vertex, const Box& loops) {
  if (vertex.kind() != NodeKind::Contraction) return {{vertex.inputs[0], loops}};
  return {broadcast_from(graph, vertex.inputs[0], loops), broadcast_from(graph, vertex.inputs[1], loops)};
}

Tensor compute(const JobGraph& graph, const Vertex& vertex, const Box& box, std::span<const Tensor> inputs) {
  const ir::Operation& operation = vertex.operation;
  const Shape shape = extents_of(box);
  switch (vertex.kind()) {
    case NodeKind::Reduce: {
      // With the order of the whole, so that a result has the same bits in whichever box it is computed.
      ir::Operation part = operation;
      part.shape = shape;
      return core::wrap(
          std::make_shared<graph::Node>(graph.context(), std::move(part), graph::Inputs{core::node_of(inputs[0])}));
    }
    case NodeKind::Contraction: return ops::contract(inputs[0], inputs[1], operation.axes, operation.dtype);
    case NodeKind::Rows: return core::wrap(vertex.rows->apply(core::node_of(inputs[0]), 0));
    case NodeKind::Update: return compute_update(vertex, box, inputs);
    case NodeKind::Gather:
      return ops::gather(contiguous(inputs[0]), shape, restricted(graph[vertex.inputs[0]].operation.layout, box),
                         inputs[1]);
    case NodeKind::Scan:
      if (shape[scan_axis(vertex)] == 1) return inputs[0];
      break;
    case NodeKind::Elementwise:
      // Skip a plain copy, so that a slice of a file needs no kernel.
      if (operation.op == ir::Op::Copy && inputs[0].shape() == shape) return inputs[0];
      break;
    default: break;
  }
  return recorded(graph.context(), operation, shape, inputs);
}

Tensor reduced(const Tensor& x, Reducer reducer, AxisMask axes) {
  Shape shape = x.shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) axes &= ~axis_bit(axis);
    if (has_axis(axes, axis)) shape[axis] = 1;
  }
  runtime::Context& context = core::context_of(x);
  const bool finds_position = ir::finds_position(reducer);
  if (axes == 0) return finds_position ? core::filled("reduce", shape, 0, int64, context) : x;
  const DType dtype = finds_position ? int64 : x.dtype();
  return recorded(context, {.kind = NodeKind::Reduce, .dtype = dtype, .reducer = reducer, .axes = axes}, shape,
                  {&x, 1});
}

Tensor combined(Reducer reducer, const Tensor& earlier, const Tensor& later) {
  return ops::binary("reduce", ir::combining_op(reducer), earlier, later, earlier.dtype());
}

Tensor view_of(const Tensor& values, const Box& holder, const Box& box) {
  if (box == holder) return values;
  return core::view(values, extents_of(box), restricted(ir::packed_layout(values.shape()), relative_to(holder, box)));
}

}  // namespace tenure::streaming
