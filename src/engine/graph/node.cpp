#include "engine/graph/node.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/recycling.hpp"
#include "compiler/schedules/contraction/tiling.hpp"
#include "compiler/schedules/launch.hpp"
#include "compiler/schedules/region.hpp"

namespace tenure::graph {

using ir::NodeKind;

namespace {

/// Shared inputs can double a sum of work at every step.
constexpr int max_work = 1 << 24;

int work_of(const ir::Operation& operation) {
  switch (operation.kind) {
    case NodeKind::Update:
    case NodeKind::Composite: return Node::buffer_work;
    // A view becomes an access, whose address and strides are arguments.
    case NodeKind::View: return 2 + static_cast<int>(operation.shape.size());
    case NodeKind::Elementwise: return std::max(1, schedules::op_cost(operation.op, operation.dtype));
    default: return 1;
  }
}

ReadPatterns patterns_of(const Node& node) {
  const ir::Operation& operation = node.operation;
  const NodePtr& first = node.inputs[0];
  const auto is_large = [&] { return node.size_bytes() > schedules::max_stored_product_bytes; };
  const auto depth = [&] { return element_count(first->shape(), operation.axes); };
  switch (operation.kind) {
    case NodeKind::Scalar: return {};
    case NodeKind::View: return first->patterns.viewed(first->shape(), operation.shape, operation.layout);
    case NodeKind::Reduce: {
      if (first->size > node.size * schedules::max_short_row) break;
      ReadPatterns nested =
          first->patterns.reduced(first->shape(), operation.axes, first->shape().size() == operation.shape.size());
      if (is_large() && first->patterns.paired_lines(first->shape(), operation.axes))
        nested.note_large_product(depth());
      return nested;
    }
    case NodeKind::Elementwise: {
      // Whoever asks for a copy wants it packed.
      if (operation.op == ir::Op::Copy) break;
      ReadPatterns all = first->patterns;
      for (const NodePtr& input : node.inputs) {
        if (input) all.add(input->patterns);
      }
      return all;
    }
    default: break;
  }
  ReadPatterns packed = ReadPatterns::packed(operation.shape);
  if (operation.order.is_tiled && is_large()) packed.note_large_product(depth());
  return packed;
}

ir::ReductionOrder contraction_order(const ir::Operation& operation, const Inputs& inputs, const ir::Target& target) {
  const auto sizes = ir::ProductShape::of(inputs[0]->shape(), inputs[1]->shape(), operation.axes);
  const Node& larger = *inputs[sizes.rows > sizes.columns ? 0 : 1];
  const ir::Operation sum{.kind = NodeKind::Reduce, .dtype = operation.dtype, .axes = operation.axes};
  const ir::ReductionOrder order = larger.patterns.order_for(sum, larger.shape(), target);
  return schedules::contraction_order(sizes, operation.dtype, order.along_row && std::has_single_bit(operation.axes),
                                      target);
}

}  // namespace

Node::Node(runtime::Context& context, ir::Operation&& operation, Inputs&& inputs)
    : context(context),
      operation(std::move(operation)),
      size(element_count(shape())),
      operation_work(work_of(this->operation)),
      inputs(std::move(inputs)) {
  context.check_dtype(dtype());
  int total_work = 0;
  for (const NodePtr& input : this->inputs) {
    if (!input) continue;
    const int input_work = input->work.load(std::memory_order_relaxed);
    total_work = std::min(total_work + input_work, max_work);
    if (input->is_streamed()) streamed.store(true, std::memory_order_relaxed);
    if (input->checks) checks = merged(checks, input->checks);
    if (input->block_strides != 0 && input->size == size &&
        (is_view() ? is_whole(*this) : kind() == NodeKind::Elementwise))
      block_strides |= input->block_strides;
  }
  work.store(operation_work + total_work, std::memory_order_relaxed);
  patterns = patterns_of(*this);
  update_footprint();
  if (is_view()) return;
  value_id.store(new_value_id(), std::memory_order_relaxed);
  const bool is_leaf = kind() == NodeKind::Scalar || kind() == NodeKind::Iota || kind() == NodeKind::Empty;
  has_small_tensors = is_leaf && size <= ir::max_small_elements && context.properties().interprets_small_work;
  is_small.store(has_small_tensors, std::memory_order_relaxed);
  if (is_leaf && kind() != NodeKind::Scalar) line = current_source_line();
  is_anonymous = kind() == NodeKind::Scalar || kind() == NodeKind::Empty;
}

bool Node::is_fill() const {
  return kind() == NodeKind::Elementwise && operation.op == ir::Op::Copy && inputs[0] &&
         inputs[0]->kind() == NodeKind::Scalar;
}

bool Node::is_generated() const {
  return is_fill() || kind() == NodeKind::Scalar || kind() == NodeKind::Iota || kind() == NodeKind::Empty;
}

const Node* Node::product() const {
  const bool rounds = operation.op == ir::Op::Cast && is_narrow_float(dtype()) && inputs[0] && !inputs[0]->buffer;
  const Node* sum = rounds ? inputs[0].get() : this;
  return sum->operation.order.is_tiled ? sum : nullptr;
}

void Node::update_footprint() {
  // Whoever asks for `zeros(shape)` expects a tensor of that size.
  const bool is_tiled = operation.order.is_tiled;
  const bool is_own_source = buffer || is_fill() || !(is_view() || is_tiled || kind() == NodeKind::Elementwise);
  std::int64_t largest = is_own_source ? size : 0;
  for (const NodePtr& input : inputs) {
    if (input) largest = std::max(largest, input->footprint.load(std::memory_order_relaxed));
  }
  // A deep product takes much longer to compute than to read, so it is an expansion only if it is very large.
  if (is_tiled && !buffer && element_count(inputs[0]->shape(), operation.axes) > schedules::max_shallow_depth)
    largest *= 8;
  footprint.store(std::min(size, largest), std::memory_order_relaxed);
}

Node::~Node() {
  // The depth of a graph is at most its work.
  const auto may_free_more = [](const NodePtr& input) {
    return input && input->work.load(std::memory_order_relaxed) > 4 * buffer_work;
  };
  if (std::ranges::none_of(inputs, may_free_more)) return;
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
  if (is_decoding) return true;
  constexpr std::size_t large_bytes = std::size_t{16} << 20;
  return size > 2 * footprint && byte_size(shape(), dtype()) > large_bytes;
}

void set_buffer(const NodePtr& node, std::shared_ptr<const runtime::Buffer> evaluated) {
  node->buffer = std::move(evaluated);
  node->inputs.clear();
  node->file = nullptr;
  node->rows = nullptr;
  node->streamed.store(false, std::memory_order_relaxed);
  node->footprint.store(node->size, std::memory_order_relaxed);
  node->work.store(Node::buffer_work, std::memory_order_relaxed);
  node->counted_in.store(0, std::memory_order_relaxed);
  if (node->context.properties().interprets_small_work && !node->buffer->pending_copy)
    node->host_data.store(runtime::host_pointer(node->buffer->address()), std::memory_order_release);
  node->is_evaluated.store(true, std::memory_order_release);
  runtime::Spiller& spiller = node->context.spiller();
  if (spiller.is_watching() && node->space == MemorySpace::Device && node->size > 0 && !node->buffer->is_foreign())
    node->spiller_watch = spiller.watch({node, &node->buffer});
}

NodePtr make_input(runtime::Context& context, DType dtype, const Shape& shape,
                   std::shared_ptr<const runtime::Buffer> buffer) {
  NodePtr node = make_recycled<Node>(context, ir::Operation{NodeKind::Input, dtype, shape}, Inputs{});
  node->space = buffer->space();
  set_buffer(node, std::move(buffer));
  return node;
}

NodePtr make_deleted(const Node& node) {
  NodePtr deleted =
      make_recycled<Node>(node.context, ir::Operation{NodeKind::Input, node.dtype(), node.shape()}, Inputs{});
  deleted->is_deleted = true;
  return deleted;
}

NodePtr make_scalar(runtime::Context& context, DType dtype, Bits bits) {
  NodePtr node = make_recycled<Node>(context, ir::Operation{NodeKind::Scalar, dtype}, Inputs{});
  node->scalar = bits;
  return node;
}

NodePtr make_node(runtime::Context& context, ir::Operation&& operation, Inputs&& inputs) {
  if (element_count(operation.shape) == 0)
    return make_input(context, operation.dtype, operation.shape, context.pool().allocate(0));
  if (operation.kind == NodeKind::Reduce || operation.kind == NodeKind::Scan)
    operation.order = inputs[0]->patterns.order_for(operation, inputs[0]->shape(), context.target());
  if (operation.kind == NodeKind::Contraction) operation.order = contraction_order(operation, inputs, context.target());
  return make_recycled<Node>(context, std::move(operation), std::move(inputs));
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
  ir::Operation view{.kind = NodeKind::View, .dtype = source->dtype(), .shape = shape};
  if (source->is_view()) {
    std::optional<ir::Layout> both = ir::compose(shape, layout, source->shape(), source->operation.layout);
    if (!both) return nullptr;
    view.layout = std::move(*both);
  } else {
    view.layout.offset = layout.offset;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      view.layout.strides.push_back(shape[axis] > 1 && base->size > 1 ? layout.stride(axis) : 0);
  }
  if (shape == base->shape() && view.layout.offset == 0 && ir::is_packed(shape, view.layout)) return base;
  return make_recycled<Node>(source->context, std::move(view), Inputs{base});
}

}  // namespace tenure::graph
