#include "engine/graph/node.hpp"

#include <algorithm>
#include <vector>

#include "compiler/schedules/region.hpp"

namespace tenure::graph {

using ir::NodeKind;

Node::Node(runtime::Context& context, ir::Operation operation, Inputs inputs)
    : context(context), operation(std::move(operation)), size(element_count(shape())), inputs(std::move(inputs)) {
  context.check_dtype(dtype());
  std::int64_t total_weight = 0;
  std::int64_t heaviest = 0;
  // Whatever reads an Update will read a buffer of its size.
  std::size_t total_bytes = this->operation.kind == NodeKind::Update ? byte_size(shape(), dtype()) : 0;
  for (const NodePtr& input : this->inputs) {
    if (!input) continue;
    const std::int64_t input_weight = input->weight.load(std::memory_order_relaxed);
    total_weight += input_weight;
    heaviest = std::max(heaviest, input_weight);
    if (input->is_streamed()) streamed.store(true, std::memory_order_relaxed);
    total_bytes += input->read_bytes.load(std::memory_order_relaxed);
    if (input->checks) checks = merged(checks, input->checks);
  }
  weight.store(own_weight() + (is_streamed() ? heaviest : total_weight), std::memory_order_relaxed);
  // Sharing can double the sum at every step.
  read_bytes.store(std::min(total_bytes, std::size_t{1} << 60), std::memory_order_relaxed);
  update_footprint();
}

bool Node::is_fill() const {
  return operation.kind == NodeKind::Elementwise && operation.op == ir::Op::Copy && inputs[0] &&
         inputs[0]->operation.kind == NodeKind::Scalar;
}

void Node::update_footprint() {
  // Whoever asks for `zeros(shape)` expects a tensor of that size.
  const bool is_own_source = buffer || is_fill() || !(is_view() || operation.kind == NodeKind::Elementwise);
  std::int64_t largest = is_own_source ? size : 0;
  for (const NodePtr& input : inputs) {
    if (input) largest = std::max(largest, input->footprint.load(std::memory_order_relaxed));
  }
  footprint.store(std::min(size, largest), std::memory_order_relaxed);
}

Node::~Node() {
  if (std::ranges::none_of(inputs, [&](const NodePtr& input) {
        return input && input.use_count() <= std::ranges::count(inputs, input);
      }))
    return;
  // Letting each node destroy its inputs would recurse as deep as the graph is.
  thread_local std::vector<NodePtr>* orphans = nullptr;
  std::vector<NodePtr> own;
  std::vector<NodePtr>& list = orphans != nullptr ? *orphans : own;
  for (NodePtr& input : inputs) {
    if (input) list.push_back(std::move(input));
  }
  if (orphans != nullptr) return;
  orphans = &own;
  while (!own.empty()) {
    const NodePtr last = std::move(own.back());
    own.pop_back();
  }
  orphans = nullptr;
}

bool Node::is_expansion() const {
  constexpr std::size_t large_bytes = std::size_t{16} << 20;
  return size > 2 * footprint && byte_size(shape(), dtype()) > large_bytes;
}

std::int64_t Node::own_weight() const {
  if (buffer || operation.kind == NodeKind::Update || operation.kind == NodeKind::Sort ||
      operation.kind == NodeKind::Call)
    return buffer_weight;
  // A view becomes an access, whose address and strides are arguments.
  return is_view() ? 2 + static_cast<std::int64_t>(shape().size())
                   : std::max(1, schedules::op_cost(operation.op, dtype()));
}

void set_buffer(const NodePtr& node, std::shared_ptr<const runtime::Buffer> evaluated) {
  node->buffer = std::move(evaluated);
  node->inputs = {};
  node->file = nullptr;
  node->rows = nullptr;
  node->streamed.store(false, std::memory_order_relaxed);
  node->update_footprint();
  node->weight.store(buffer_weight, std::memory_order_relaxed);
  node->read_bytes.store(node->buffer->size_bytes(), std::memory_order_relaxed);
  runtime::Spiller& spiller = node->context.spiller();
  if (spiller.is_watching() && node->space == MemorySpace::Device && node->size > 0 && !node->buffer->is_foreign())
    spiller.watch({node, &node->buffer});
}

NodePtr make_input(runtime::Context& context, DType dtype, const Shape& shape,
                   std::shared_ptr<const runtime::Buffer> buffer) {
  NodePtr node = std::make_shared<Node>(context, ir::Operation{NodeKind::Input, dtype, shape}, Inputs{});
  node->space = buffer->space();
  set_buffer(node, std::move(buffer));
  return node;
}

NodePtr make_deleted(const Node& node) {
  NodePtr deleted =
      std::make_shared<Node>(node.context, ir::Operation{NodeKind::Input, node.dtype(), node.shape()}, Inputs{});
  deleted->is_deleted = true;
  return deleted;
}

NodePtr make_scalar(runtime::Context& context, DType dtype, Bits bits) {
  NodePtr node = make_node(context, {NodeKind::Scalar, dtype});
  node->scalar = bits;
  return node;
}

NodePtr make_node(runtime::Context& context, ir::Operation operation, Inputs inputs) {
  if (element_count(operation.shape) == 0)
    return make_input(context, operation.dtype, operation.shape, context.pool().allocate(0));
  return std::make_shared<Node>(context, std::move(operation), std::move(inputs));
}

ir::Layout layout_of(const Node& node) {
  return node.is_view() ? node.operation.layout : ir::packed_layout(node.shape());
}

bool is_whole(const Node& node) {
  return !node.is_view() || (node.size == node.inputs[0]->size && ir::is_packed(node.shape(), node.operation.layout));
}

NodePtr make_view(const NodePtr& source, const Shape& shape, const ir::Layout& layout) {
  if (element_count(shape) == 0) return make_node(source->context, {NodeKind::Input, source->dtype(), shape});
  const NodePtr& base = base_of(source);
  const std::optional<ir::Layout> direct = ir::compose(shape, layout, source->shape(), layout_of(*source));
  if (!direct) return nullptr;
  if (shape == base->shape() && direct == ir::packed_layout(shape)) return base;
  return make_node(source->context,
                   {.kind = NodeKind::View, .dtype = source->dtype(), .shape = shape, .layout = *direct}, {base});
}

}  // namespace tenure::graph
