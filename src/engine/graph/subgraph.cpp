#include "engine/graph/subgraph.hpp"

#include <algorithm>

#include "compiler/ir/user_call.hpp"

namespace tenure::graph {

using ir::NodeKind;

namespace {

constexpr std::size_t usual_size = 32;

/// Whether a value that is needed once more has been computed often enough to be stored.
bool is_due_for_storing(const Node& node) {
  // Reading these would cost as much as making them again.
  const NodeKind kind = node.operation.kind;
  if (node.is_fill() || kind == NodeKind::View || kind == NodeKind::Scalar || kind == NodeKind::Iota) return false;
  if (!node.is_expansion()) return node.times_computed >= 1;
  const std::uint64_t memory_bytes = node.context.properties().memory_bytes;
  return node.times_computed >= 3 && node.size_bytes() <= memory_bytes / 16;
}

}  // namespace

Subgraph::Subgraph() { entries_.reserve(usual_size); }

Subgraph::~Subgraph() {
  // Consumers first, so that no node is the last owner of its inputs.
  while (!entries_.empty()) entries_.pop_back();
}

bool Subgraph::contains(const Node& node) const {
  return node.subgraph_position < entries_.size() && entries_[node.subgraph_position].node.get() == &node;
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
  for (const NodePtr& input : node->inputs) {
    if (input) ++entry_of(*input).users;
  }
  node->update_footprint();
  node->subgraph_position = entries_.size();
  entries_.push_back({node});
  weight_ += node->own_weight();
  // Whatever reads an Update will read a buffer of its size.
  if (node->buffer)
    read_bytes_ += node->buffer->size_bytes();
  else if (node->operation.kind == NodeKind::Update)
    read_bytes_ += node->size_bytes();
}

void Subgraph::add_output(const NodePtr& root) {
  std::vector<const NodePtr*> path;
  path.reserve(usual_size);
  path.push_back(&root);
  while (!path.empty()) {
    const NodePtr& node = *path.back();
    // A Result comes in with its Call.
    if (contains(*node)) {
      path.pop_back();
      continue;
    }
    const auto* missing =
        std::ranges::find_if(node->inputs, [&](const NodePtr& input) { return input && !contains(*input); });
    if (missing != node->inputs.end()) {
      path.push_back(missing);
      continue;
    }
    append(node);
    for (const std::weak_ptr<Node>& entry : node->results) {
      if (const NodePtr result = entry.lock(); result && !result->buffer) append(result);
    }
    path.pop_back();
  }
  entry_of(*root).is_output = !root->buffer;
}

bool Subgraph::is_held(const Entry& entry) { return entry.node.use_count() > entry.users + 1; }

Subgraph::Retained Subgraph::retained() const {
  Retained retained;
  for (const Entry& entry : entries_) {
    if (!entry.node->buffer || is_held(entry)) continue;
    retained.bytes += entry.node->buffer->size_bytes();
    retained.largest_bytes = std::max(retained.largest_bytes, entry.node->buffer->size_bytes());
  }
  return retained;
}

std::vector<NodePtr> Subgraph::held_readers(const Node& source) const {
  std::vector<bool> reads_source;
  std::vector<NodePtr> held;
  for (const Entry& entry : entries_) {
    reads_source.push_back(std::ranges::any_of(entry.node->inputs, [&](const NodePtr& input) {
      return input && (input.get() == &source || reads_source[input->subgraph_position]);
    }));
    const bool has_value = !entry.node->is_view() && entry.node->operation.kind != NodeKind::Call;
    if (reads_source.back() && has_value && is_held(entry)) held.push_back(entry.node);
  }
  return held;
}

void Subgraph::choose_outputs() {
  for (std::size_t position = entries_.size(); position-- > 0;) {
    Entry& entry = entries_[position];
    const Node& node = *entry.node;
    // Only its Results stand for a Call, even while whoever records it still holds it.
    entry.outlives = node.operation.kind != NodeKind::Call && (entry.outlives || is_held(entry));
    if (node.buffer) continue;
    const bool repeats = is_due_for_storing(node);
    const bool is_new_work =
        entry.is_output || node.times_computed == 0 || (entry.is_on_frontier && !(repeats && entry.outlives));
    if (entry.outlives && ((repeats && entry.is_on_frontier) || ir::is_always_stored(node.operation.kind)))
      entry.is_output = true;
    for (const NodePtr& input : node.inputs) {
      if (!input) continue;
      if (is_new_work) entry_of(*input).is_on_frontier = true;
      if (entry.outlives && !entry.is_output) entry_of(*input).outlives = true;
    }
  }
  // A buffer that does not outlive may be overwritten, and whoever held it last must have finished with it.
  std::atomic_thread_fence(std::memory_order_acquire);
}

std::size_t Subgraph::freed_bytes() const {
  std::size_t freed = 0;
  std::size_t stored = 0;
  for (const Entry& entry : entries_) {
    if (entry.node->buffer && !entry.outlives) freed += entry.node->buffer->size_bytes();
    if (entry.is_output) stored += byte_size(entry.node->shape(), entry.node->dtype());
  }
  return freed - std::min(freed, stored);
}

runtime::TaskPtr Subgraph::awaited_copy() const {
  for (const Entry& entry : entries_) {
    const runtime::Buffer* buffer = entry.node->buffer.get();
    if (buffer != nullptr && buffer->pending_copy && !buffer->pending_copy->is_done()) return buffer->pending_copy;
  }
  return nullptr;
}

Hash Subgraph::key() const {
  KeyBuilder key;
  for (const Entry& entry : entries_) {
    const Node& node = *entry.node;
    const ir::Operation& operation = node.operation;
    const NodeKind kind = node.buffer ? NodeKind::Input : operation.kind;
    // What an evaluated node was computed by no longer matters.
    key.add(node.buffer ? KeyBuilder::packed(kind, operation.dtype)
                        : KeyBuilder::packed(kind, operation.dtype, entry.is_output, operation.op, operation.reducer,
                                             operation.sort_result),
            operation.shape);
    if (kind == NodeKind::Reduce || kind == NodeKind::Scan) key.add(operation.axes);
    if (kind == NodeKind::View || kind == NodeKind::Update) key.add(operation.layout.strides, operation.layout.offset);
    if (kind == NodeKind::Result) key.add(operation.result);
    if (kind == NodeKind::Call) {
      const Hash call = operation.call->key();
      key.add(call.low, call.high);
    }
    // An operation has one count of inputs, but for an Update.
    for (const NodePtr& input : node.inputs) {
      if (input || kind == NodeKind::Update) key.add(input ? input->subgraph_position + 1 : 0);
    }
  }
  return key.hash();
}

ir::Graph Subgraph::graph() const {
  ir::Graph graph;
  graph.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    const Node& node = *entry.node;
    graph.push_back({node.buffer ? ir::Operation{NodeKind::Input, node.dtype(), node.shape()} : node.operation,
                     {},
                     entry.is_output});
    for (const NodePtr& input : node.inputs) {
      if (input) graph.back().inputs.push_back(input->subgraph_position);
    }
  }
  return graph;
}

std::vector<runtime::Slot> Subgraph::slots() const {
  std::vector<runtime::Slot> slots;
  slots.reserve(entries_.size());
  for (const Entry& entry : entries_)
    slots.push_back(
        {entry.node->buffer, entry.node->scalar, entry.is_output || entry.outlives || entry.node->is_foreign});
  return slots;
}

void Subgraph::commit(std::vector<runtime::Slot>& slots) {
  for (std::size_t position = 0; position < entries_.size(); ++position) {
    Node& node = *entries_[position].node;
    node.times_computed = std::min(node.times_computed + 1, 1000);
    if (!node.buffer && slots[position].buffer) set_buffer(entries_[position].node, std::move(slots[position].buffer));
  }
}

}  // namespace tenure::graph
