#include "engine/graph/subgraph.hpp"

#include <algorithm>
#include <bit>

#include "compiler/schedules/composite.hpp"
#include "compiler/schedules/schedules.hpp"
#include "engine/graph/attention.hpp"

namespace tenure::graph {

using ir::NodeKind;

namespace {

constexpr std::size_t usual_size = 24;

/// Whether a value that is needed once more has been computed often enough to be materialised.
bool is_due_for_storing(const Node& node) {
  if (node.is_view() || node.is_generated() || node.is_decoding) return false;
  if (!node.is_expansion()) return node.times_computed >= 1;
  const std::uint64_t memory_bytes = node.context.properties().memory_bytes;
  // A product costs much more to compute again than elementwise work does.
  return node.times_computed >= 3 && node.size_bytes() <= memory_bytes / (node.product() != nullptr ? 2 : 16);
}

/// Whether it is a product that is not much larger than its operands, and so is better stored than computed again. The
/// result of attention always is.
bool is_compact_product(const Node& node) {
  const Node* product = node.product();
  return product != nullptr && (node.size <= 2 * product->footprint ||
                                (product->kind() == NodeKind::Contraction && node.size <= product->inputs[0]->size));
}

/// Whether computing the value again could give other bits. A plugin chooses the order of its sums
/// by itself.
bool must_be_computed_once(const Node& node) {
  return ir::is_always_stored(node.kind()) ||
         (node.operation.order.affects_bits() && !node.context.properties().runs_kernels);
}

/// The elements in a GPU's widest access, which must be aligned.
std::int64_t alignment_of(const Node& node) {
  constexpr std::size_t widest_bytes = 16;
  return std::max<std::int64_t>(schedules::group_vector_lanes,
                                static_cast<std::int64_t>(widest_bytes / itemsize(node.dtype())));
}

/// One of 64 bits, which a few operations share.
std::uint64_t operation_bit(const ir::Operation& operation) {
  return std::uint64_t{1} << ((KeyBuilder::packed(operation.kind, operation.op, operation.reducer) *
                               0x9e3779b97f4a7c15) >>
                              58);
}

/// Extents of 1 and of a short row change what can be fused. Longer ones get a class for each power of four.
int size_class(std::int64_t extent) {
  if (extent <= schedules::max_short_row) return extent > 1 ? 1 : 0;
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(extent - 1)) + 1) / 2;
}

}  // namespace

Subgraph::Subgraph(SmallNodes small_nodes) : small_nodes_(small_nodes) {
  entries_.reserve(usual_size);
  path_.reserve(usual_size);
}

void Subgraph::clear() {
  work_ = 0;
  // Consumers first, so that no node is the last owner of its inputs.
  while (!entries_.empty()) entries_.pop_back();
}

bool Subgraph::contains(const Node& node) const {
  return node.subgraph_position < entries_.size() && entries_[node.subgraph_position].node.get() == &node;
}

bool Subgraph::is_input(const Node& node) const {
  if (node.buffer) return true;
  const bool is_free_in_kernel =
      node.kind() == NodeKind::Scalar || node.kind() == NodeKind::Iota || node.kind() == NodeKind::Empty;
  return node.is_small && small_nodes_ == SmallNodes::AreInputs && !is_free_in_kernel;
}

void Subgraph::add(const NodePtr& root) {
  add_output(root);
  if (!root->checks) return;
  // A check that stayed pending would keep its indices alive.
  for (const auto& check : *root->checks) {
    if (!check->worst->buffer && !check->worst->is_streamed()) add_output(check->worst);
  }
}

void Subgraph::append(const NodePtr& node) {
  const bool reads_buffer = is_input(*node);
  if (!reads_buffer) {
    for (const NodePtr& input : node->inputs) {
      if (input) ++entry_of(*input).users;
    }
    node->update_footprint();
  }
  node->subgraph_position = static_cast<std::uint32_t>(entries_.size());
  entries_.push_back({.node = node, .is_input = reads_buffer});
  work_ += reads_buffer ? Node::buffer_work : node->own_work();
}

void Subgraph::add_output(const NodePtr& root) {
  path_.push_back(&root);
  while (!path_.empty()) {
    const NodePtr& node = *path_.back();
    // A Result comes in with its Composite.
    if (contains(*node)) {
      path_.pop_back();
      continue;
    }
    const auto* missing =
        std::ranges::find_if(node->inputs, [&](const NodePtr& input) { return input && !contains(*input); });
    if (missing != node->inputs.end() && !is_input(*node)) {
      path_.push_back(missing);
      continue;
    }
    append(node);
    for (const std::weak_ptr<Node>& entry : node->results) {
      if (const NodePtr result = entry.lock(); result && !result->buffer) append(result);
    }
    path_.pop_back();
  }
  entry_of(*root).is_output = !entry_of(*root).is_input;
}

NodePtr Subgraph::claimed_node() const {
  const auto found = std::ranges::find_if(
      entries_, [](const Entry& entry) { return entry.node->is_claimed.load(std::memory_order_relaxed); });
  return found != entries_.end() ? found->node : nullptr;
}

runtime::TaskPtr Subgraph::awaited_copy() const {
  for (const Entry& entry : entries_) {
    const runtime::Buffer* buffer = entry.node->buffer.get();
    if (buffer != nullptr && buffer->pending_copy && !buffer->pending_copy->is_done()) return buffer->pending_copy;
  }
  return nullptr;
}

std::vector<bool> Subgraph::find_wholly_computed(std::size_t indivisible_bytes) const {
  std::vector<bool> is_computed(entries_.size());
  for (std::size_t position = entries_.size(); position-- > 0;) {
    const Entry& entry = entries_[position];
    const Node& node = *entry.node;
    if (entry.is_input || !(entry.is_output || is_computed[position])) continue;
    const bool reads_part =
        (node.kind() == NodeKind::Gather || (node.is_view() && node.size < node.inputs[0]->size / 4)) &&
        node.inputs[0]->size_bytes() > indivisible_bytes;
    for (const NodePtr& input : node.inputs) {
      if (input && !(reads_part && &input == node.inputs.begin())) is_computed[input->subgraph_position] = true;
    }
  }
  return is_computed;
}

// A value that was needed again, and a later one that the same operation makes from it, are probably two states of a
// loop that reads something at each step. Waiting for the second use of each state would compute every step twice.
std::vector<bool> Subgraph::find_next_states() const {
  const auto is_state = [](const Entry& entry) {
    return entry.is_input ? entry.node->is_reused : is_due_for_storing(*entry.node) && entry.is_held();
  };
  if (std::ranges::none_of(entries_, is_state)) return {};

  const std::vector<bool> is_computed = find_wholly_computed();
  // For each entry, a bit for the operation of each state behind it.
  std::vector<std::uint64_t> states_behind(entries_.size());
  std::vector<bool> is_next(entries_.size());
  for (std::size_t position = 0; position < entries_.size(); ++position) {
    const Entry& entry = entries_[position];
    const Node& node = *entry.node;
    std::uint64_t& states = states_behind[position];
    for (const NodePtr& input : node.inputs)
      states |= input && !entry.is_input ? states_behind[input->subgraph_position] : 0;
    const std::uint64_t own = operation_bit(node.operation);
    is_next[position] = (states & own) != 0 && is_computed[position] && !node.is_view() && !node.is_expansion();
    if (is_state(entry)) states |= own;
  }
  return is_next;
}

void Subgraph::choose_outputs(std::int64_t partial_size) {
  const std::vector<bool> is_next_state = find_next_states();
  for (std::size_t position = entries_.size(); position-- > 0;) {
    Entry& entry = entries_[position];
    const Node& node = *entry.node;
    // A Composite is in use only through its Results, even while whoever records it still holds it.
    entry.outlives = !node.has_results() && (entry.outlives || entry.is_held());
    if (entry.is_input) continue;
    const bool repeats = is_due_for_storing(node);
    const bool is_next = !is_next_state.empty() && is_next_state[position];
    const bool is_new_work =
        entry.is_output || node.times_computed == 0 || (entry.is_on_frontier && !(repeats && entry.outlives));
    entry.is_reused = entry.outlives && (repeats ? entry.is_on_frontier : is_next);
    const bool is_computed_once =
        must_be_computed_once(node) || (is_compact_product(node) && node.size != partial_size);
    if (entry.is_reused || (entry.outlives && is_computed_once)) entry.is_output = true;
    for (const NodePtr& input : node.inputs) {
      if (!input) continue;
      if (is_new_work) entry_of(*input).is_on_frontier = true;
      if (entry.outlives && !entry.is_output) entry_of(*input).outlives = true;
    }
  }
  // A buffer that does not outlive may be overwritten, and whoever held it last must have finished with it.
  std::atomic_thread_fence(std::memory_order_acquire);
}

// The shapes of such pieces nearly always decide their offsets, so having those in the key costs no further plans.
bool Subgraph::is_early_piece(const Node& update) const {
  const Node* base = &update;
  for (std::size_t count = 0; count < ir::max_fused_pieces && base->kind() == NodeKind::Update; ++count) {
    base = base->inputs[0].get();
    if (entries_[base->subgraph_position].is_input) return false;
  }
  return base->kind() == NodeKind::Empty && update.size > ir::max_small_elements;
}

// An offset into a buffer only moves an address. One into a value that may be fused changes the layouts behind it, and
// that of an Update which writes most of its base decides what is left to copy.
bool Subgraph::has_run_time_offset(const Entry& entry) const {
  const Node& node = *entry.node;
  if (entry.is_input || node.operation.layout.offset == 0 || node.context.properties().compiles_each_offset)
    return false;
  if (node.kind() == NodeKind::Update)
    return node.inputs[1]->size <= std::max(node.size / 2, ir::max_small_elements) && !is_early_piece(node);
  const Node& base = *node.inputs[0];
  if (entries_[base.subgraph_position].is_input) return true;
  // A composite's result may be read on chip, at positions that are compiled in.
  return ir::is_always_stored(base.kind()) &&
         (base.kind() != NodeKind::Result || base.inputs[0]->operation.composite->stores_results());
}

std::int64_t Subgraph::planned_offset(const Entry& entry) const {
  const Node& node = *entry.node;
  const std::int64_t offset = node.operation.layout.offset;
  // A small part counts as misaligned wherever it is, so that one kernel serves every offset.
  const std::int64_t part_size = node.is_view() ? node.size : node.inputs[1]->size;
  return part_size <= ir::max_small_elements ? offset - offset % alignment_of(node) + 1 : offset;
}

void Subgraph::add_structure(KeyBuilder& key, const Entry& entry) const {
  const Node& node = *entry.node;
  const ir::Operation& operation = node.operation;
  // What an evaluated node was computed by no longer matters.
  if (entry.is_input) return key.add(KeyBuilder::packed(NodeKind::Input, operation.dtype));
  key.add(KeyBuilder::packed(operation.kind, operation.dtype, entry.is_output, operation.op, operation.reducer,
                             has_run_time_offset(entry)));
  if (operation.axes != 0)
    key.add(operation.axes,
            KeyBuilder::packed(operation.order.along_row, operation.order.streams_columns, operation.order.by_lines,
                               operation.order.is_tiled, operation.order.chunks > 1));
  if (operation.kind == NodeKind::Result) key.add(operation.result);
  if (operation.composite) {
    const Hash composite = operation.composite->key();
    key.add(composite.low, composite.high);
  }
  // Only an Update has an optional input.
  for (const NodePtr& input : node.inputs) {
    if (input || operation.kind == NodeKind::Update) key.add(input ? input->subgraph_position + 1 : 0);
  }
}

Hash Subgraph::key() const {
  KeyBuilder key;
  for (const Entry& entry : entries_) {
    const ir::Operation& operation = entry.node->operation;
    add_structure(key, entry);
    key.add(operation.shape);
    if (entry.is_input) continue;
    if (operation.axes != 0) key.add(operation.order.columns);
    if (operation.kind != NodeKind::View && operation.kind != NodeKind::Update) continue;
    key.add(operation.layout.strides);
    if (!has_run_time_offset(entry)) {
      key.add(operation.layout.offset);
    } else if (entry.node->context.target().has_groups()) {
      key.add(planned_offset(entry) % alignment_of(*entry.node));
    }
  }
  return key.hash();
}

Hash Subgraph::class_key() const {
  KeyBuilder key;
  for (const Entry& entry : entries_) {
    add_structure(key, entry);
    key.add(entry.node->shape().size());
    for (const std::int64_t extent : entry.node->shape()) key.add(size_class(extent));
    // A large size decides which temporaries are affordable.
    key.add(size_class(entry.node->size >> 16));
    if (!entry.is_input) key.add(entry.node->operation.layout.moving_axes());
  }
  return key.hash();
}

ir::Graph Subgraph::graph() const {
  ir::Graph graph;
  graph.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    const Node& node = *entry.node;
    if (entry.is_input) {
      graph.push_back({{NodeKind::Input, node.dtype(), node.shape()}, {}});
      continue;
    }
    ir::GraphNode& copy =
        graph.emplace_back(ir::GraphNode{node.operation, {}, entry.is_output, has_run_time_offset(entry)});
    if (copy.has_run_time_offset) copy.operation.layout.offset = planned_offset(entry);
    copy.inputs.reserve(node.inputs.size());
    for (const NodePtr& input : node.inputs) {
      if (input) copy.inputs.push_back(input->subgraph_position);
    }
  }
  if (!entries_.empty() && entries_[0].node->context.properties().runs_kernels) find_attention(graph);
  return graph;
}

std::vector<runtime::Slot> Subgraph::slots() const {
  std::vector<runtime::Slot> slots;
  slots.reserve(entries_.size() + usual_size / 4);
  for (const Entry& entry : entries_) {
    const Node& node = *entry.node;
    const Bits number = node.kind() == NodeKind::Scalar ? node.scalar : static_cast<Bits>(node.operation.layout.offset);
    slots.push_back(
        {node.buffer, number, entry.is_output || entry.outlives || node.is_foreign, node.line, node.operation_work});
  }
  return slots;
}

void Subgraph::claim() {
  for (Entry& entry : entries_) {
    entry.is_claimed = !entry.is_input && (entry.is_output || !entry.outlives);
    if (entry.is_claimed) entry.node->is_claimed.store(true, std::memory_order_relaxed);
  }
}

void Subgraph::commit(std::vector<runtime::Slot>& slots, bool counts) {
  for (std::size_t position = 0; position < entries_.size(); ++position) {
    const Entry& entry = entries_[position];
    Node& node = *entry.node;
    runtime::Slot& slot = slots[position];
    if (counts) node.times_computed = std::min(node.times_computed + 1, 1000);
    // A node that is not claimed here may be another evaluation's output by now.
    if (!node.buffer && slot.buffer && (entry.is_output || !node.is_decoding) &&
        (entry.is_claimed || !node.is_claimed)) {
      slot.buffer->producer = std::move(slot.producer);
      node.is_reused = entry.is_reused;
      set_buffer(entry.node, std::move(slot.buffer));
    }
    if (entry.is_claimed) node.is_claimed.store(false, std::memory_order_release);
  }
}

}  // namespace tenure::graph
