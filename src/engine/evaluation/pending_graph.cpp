#include "engine/evaluation/pending_graph.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/evaluation/batches.hpp"

namespace tenure::engine {
namespace {

using graph::Node;
using graph::NodePtr;
using ir::NodeKind;

/// A cut materialises a result of up to this size without asking whether that saves anything.
constexpr std::size_t modest_bytes = std::size_t{1} << 20;

std::size_t base_position(const NodePtr& input) { return graph::base_of(input)->subgraph_position; }

}  // namespace

void PendingGraph::add_recent(const NodePtr& result) {
  subgraph_.add(result);
  recent_work_ = subgraph_.work();
  recent_ends_.push_back(subgraph_.entries().size());
}

void PendingGraph::finish(const Node* newest) {
  newest_ = newest;
  const std::vector<graph::Subgraph::Entry>& entries = subgraph_.entries();
  facts_.resize(entries.size());
  for (std::size_t position = 0; position < entries.size(); ++position) {
    const NodePtr& node = entries[position].node;
    if (entries[position].is_held() && !node->has_results()) facts_[base_position(node)].is_held = true;
  }
  std::vector<bool> passes_share(entries.size());
  for (std::size_t position = 0; position < entries.size(); ++position)
    passes_share[position] = !facts_[position].is_held;
  if (newest != nullptr) {
    for (const NodePtr& input : newest->inputs) {
      if (input && !graph::base_of(input)->buffer) passes_share[base_position(input)] = true;
    }
  }

  for (std::size_t position = 0; position < entries.size(); ++position) {
    const Node& node = node_at(position);
    if (node.buffer) {
      read_bytes_ += node.buffer->size_bytes();
      facts_[position].kept_bytes = node.is_foreign ? 0 : static_cast<double>(node.buffer->size_bytes());
    } else if (node.is_checkpointed()) {
      facts_[position].kept_bytes = static_cast<double>(node.size_bytes());
    }
    for (const NodePtr& input : node.inputs) {
      if (!input) continue;
      const std::size_t source = input->subgraph_position;
      if (!node.is_view()) facts_[base_position(input)].last_use = position;
      if (passes_share[source])
        facts_[position].kept_bytes += facts_[source].kept_bytes / static_cast<double>(entries[source].users);
    }
    if (!node.buffer && passes_share[position] && facts_[position].is_held) handed_on_.push_back(position);
  }
}

bool PendingGraph::has_value(std::size_t position) const {
  const Node& node = node_at(position);
  return !node.buffer && !node.is_view() && !node.has_results();
}

PendingGraph::Release PendingGraph::release() const {
  Release release;
  for (std::size_t position = 0; position < facts_.size(); ++position) {
    const Node& node = node_at(position);
    if (!has_value(position) || !facts_[position].is_held || std::ranges::count(handed_on_, position) > 0) continue;
    // The caller still holds what it overwrites, so evaluating it now would copy that.
    if (&node == newest_ && (node.kind() == NodeKind::Update || node.kind() == NodeKind::Result)) continue;
    const double freed_bytes = facts_[position].kept_bytes - static_cast<double>(node.size_bytes());
    if (freed_bytes < 1) continue;
    release.roots.push_back(subgraph_.node_at(position));
    release.freed_bytes += static_cast<std::size_t>(freed_bytes);
  }
  return release;
}

// Ties between cuts are broken by the operations around them, and never by a count. So each cut of a loop falls at the
// same place in its body, and the loop runs one plan again and again.
std::uint64_t PendingGraph::signature_at(std::size_t cut) const {
  constexpr std::size_t context_length = 8;
  std::uint64_t signature = 0;
  for (std::size_t position = cut - std::min(cut, context_length); position < cut; ++position) {
    const Node& node = node_at(position);
    const std::uint64_t word = node.buffer ? 0 : KeyBuilder::packed(node.kind(), node.operation.op, node.dtype());
    signature = (signature ^ word) * 0x9e3779b97f4a7c15;
  }
  return signature;
}

std::size_t PendingGraph::best_cut() const {
  // What users hold is materialised by some cut in any case, so only the other values count.
  std::vector<double> crossing_bytes(facts_.size() + 1);
  for (std::size_t position = 0; position < facts_.size(); ++position) {
    const Facts& facts = facts_[position];
    if (!has_value(position) || facts.is_held || facts.last_use <= position || node_at(position).is_generated())
      continue;
    crossing_bytes[position + 1] += static_cast<double>(node_at(position).size_bytes());
    crossing_bytes[facts.last_use + 1] -= static_cast<double>(node_at(position).size_bytes());
  }
  std::partial_sum(crossing_bytes.begin(), crossing_bytes.end(), crossing_bytes.begin());

  // The newest results may be the temporaries of an operation or an expression that is still being recorded.
  const std::size_t count = recent_ends_.size();
  const std::size_t newest_count = std::max<std::size_t>(count / 8, 1);
  if (count <= newest_count) return recent_ends_.back() - 1;
  const auto merit = [&](std::size_t cut) { return std::pair(crossing_bytes[cut], signature_at(cut)); };
  std::size_t best = recent_ends_[count - newest_count - 1];
  auto best_merit = merit(best);
  for (std::size_t result = count - newest_count - 1; result-- > count / 4;) {
    const std::size_t cut = recent_ends_[result];
    if (crossing_bytes[cut] > best_merit.first || merit(cut) >= best_merit) continue;
    best = cut;
    best_merit = merit(cut);
  }
  return best;
}

int PendingGraph::large_work_behind(std::size_t position, int limit) const {
  int work = 0;
  for (std::set<std::size_t> open = {position}; !open.empty() && work <= limit;) {
    const Node& node = node_at(open.extract(std::prev(open.end())).value());
    const bool is_read = node.buffer || (!node.is_view() && node.size_bytes() <= modest_bytes);
    work += is_read && !node.is_generated() ? Node::buffer_work : node.own_work();
    for (const NodePtr& input : node.inputs) {
      if (input && !is_read) open.insert(input->subgraph_position);
    }
  }
  return work;
}

bool PendingGraph::is_better_left_pending(std::size_t position) const {
  const Node& node = node_at(position);
  if (node.is_generated() || node.is_decoding) return true;
  const auto size_bytes = static_cast<double>(node.size_bytes());
  if (node.size_bytes() <= modest_bytes || facts_[position].kept_bytes + 1 >= size_bytes) return false;
  // An expansion is usually reduced again soon, and may not fit in memory at all.
  const int limit = node.is_expansion() ? 2 * max_kernel_work : max_kernel_work / 2;
  return large_work_behind(position, limit) <= limit;
}

PendingGraph::Cut PendingGraph::cut(std::uint64_t period) {
  const std::size_t end = best_cut();
  const auto is_after_cut = [&](std::size_t position) { return position >= end && position < recent_ends_.back(); };
  std::vector<bool> is_root(facts_.size());
  std::vector<bool> is_needed(facts_.size());
  for (std::size_t position = facts_.size(); position-- > 0;) {
    const bool is_wanted = is_after_cut(position) || is_needed[position] || facts_[position].is_held;
    if (!is_wanted) continue;
    is_root[position] = !is_after_cut(position) && has_value(position) && !is_better_left_pending(position);
    for (const NodePtr& input : node_at(position).inputs) {
      if (input && !is_root[position]) is_needed[input->subgraph_position] = true;
    }
  }

  Cut cut;
  for (std::size_t position = 0; position < facts_.size(); ++position) {
    Node& node = *subgraph_.node_at(position);
    if (is_root[position]) cut.roots.push_back(subgraph_.node_at(position));
    if (node.buffer || is_root[position]) continue;
    // Bring the work of what stays pending up to date.
    std::int64_t work = node.own_work();
    for (const NodePtr& input : node.inputs) {
      if (input)
        work += is_root[input->subgraph_position] ? Node::buffer_work : input->work.load(std::memory_order_relaxed);
    }
    node.work.store(static_cast<int>(std::min<std::int64_t>(work, max_kernel_work)), std::memory_order_relaxed);
    if (!is_after_cut(position)) continue;
    node.counted_in.store(period, std::memory_order_relaxed);
    cut.remaining_work += node.own_work();
  }
  return cut;
}

std::vector<NodePtr> PendingGraph::held_readers(const Node& source) const {
  std::vector<bool> reads_source(facts_.size());
  std::vector<NodePtr> held;
  for (std::size_t position = 0; position < facts_.size(); ++position) {
    reads_source[position] = std::ranges::any_of(node_at(position).inputs, [&](const NodePtr& input) {
      return input && (input.get() == &source || reads_source[input->subgraph_position]);
    });
    if (reads_source[position] && has_value(position) && facts_[position].is_held)
      held.push_back(subgraph_.node_at(position));
  }
  return held;
}

}  // namespace tenure::engine
