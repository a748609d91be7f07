#include "engine/evaluation/streamed_depth.hpp"

#include <algorithm>

#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/streamer.hpp"
#include "engine/graph/subgraph.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::engine {
namespace {

using graph::Node;
using graph::NodePtr;
using ir::NodeKind;

/// What a reduction or a shifted slice adds to the depth. An elementwise step on a small result adds 1.
constexpr int stage_depth = 8;
/// Eight stages: `standardize` takes three, and a job of sixteen takes four times as long to plan as two of eight.
constexpr int max_depth = 8 * stage_depth;

/// Such a result is kept in memory once it has been computed.
bool is_small_result(const Node& node) { return node.size_bytes() <= std::size_t{1} << 20; }

/// What reading a streamed input adds to its base's depth. Nothing if the depth is not passed on: a small part of a
/// large value needs little of the work behind it.
std::optional<int> depth_of_reading(const NodePtr& input) {
  const Node& base = *graph::base_of(input);
  if (base.kind() == NodeKind::File) return 0;
  if (is_small_result(base)) return 1;
  if (is_small_result(*input)) return std::nullopt;
  return input->size < base.size ? stage_depth : 0;
}

int depth_of(const Node& node) {
  int depth = 0;
  for (const NodePtr& input : node.inputs) {
    const std::optional<int> added = input && input->is_streamed() ? depth_of_reading(input) : std::nullopt;
    if (added) depth = std::max(depth, graph::base_of(input)->streamed_depth.load(std::memory_order_relaxed) + *added);
  }
  const bool is_stage =
      node.kind() == NodeKind::Reduce || node.kind() == NodeKind::Matmul || node.kind() == NodeKind::Scan;
  return depth + (is_stage ? stage_depth : 0);
}

/// Brings the depths behind `base` up to date, and returns the small results there that something else still needs.
std::vector<NodePtr> small_results_behind(const NodePtr& base) {
  const runtime::InterruptibleLock lock(base->context.evaluation_mutex());
  graph::Subgraph subgraph;
  subgraph.add(base);
  std::vector<NodePtr> results;
  for (const graph::Subgraph::Entry& entry : subgraph.entries()) {
    Node& node = *entry.node;
    if (node.is_view() || !node.is_streamed() || node.file) continue;
    node.streamed_depth.store(depth_of(node), std::memory_order_relaxed);
    if (is_small_result(node) && entry.is_held()) results.push_back(entry.node);
  }
  return results;
}

void cut_behind(const NodePtr& base) {
  const std::vector<NodePtr> results = small_results_behind(base);
  // An earlier cut has shortened it.
  if (base->streamed_depth.load(std::memory_order_relaxed) < max_depth) return;
  evaluate(results);
  if (base->is_streamed()) streamer().checkpoint(base);
  base->streamed_depth.store(0, std::memory_order_relaxed);
}

}  // namespace

void store_reused_values(std::span<const NodePtr> roots) {
  std::vector<NodePtr> due;
  {
    const runtime::InterruptibleLock lock(roots[0]->context.evaluation_mutex());
    graph::Subgraph subgraph(graph::Subgraph::SmallNodes::AreIncluded);
    for (const NodePtr& root : roots) subgraph.add(root);
    const std::vector<bool> is_computed = subgraph.find_wholly_computed();
    // Whether the entry was computed before, or follows such a value.
    std::vector<bool> repeats(is_computed.size());
    for (std::size_t position = 0; position < repeats.size(); ++position) {
      const graph::Subgraph::Entry& entry = subgraph.entries()[position];
      Node& node = *entry.node;
      if (entry.is_input) {
        repeats[position] = node.is_reused;
        continue;
      }
      const bool is_kept = is_computed[position] && node.is_streamed() && is_small_result(node) && !node.file;
      repeats[position] = (is_kept && !node.is_view() && node.times_computed > 0) ||
                          std::ranges::any_of(node.inputs, [&](const NodePtr& input) {
                            return input && repeats[input->subgraph_position];
                          });
      if (!is_kept || node.is_view() || entry.is_output) continue;
      node.times_computed = 1;
      if (!repeats[position] || !entry.is_held()) continue;
      node.is_reused = true;
      due.push_back(entry.node);
    }
  }
  if (due.empty()) return;
  streamer().evaluate(due, {});
  for (const NodePtr& root : roots) update_streamed(root);
}

void update_streamed(const NodePtr& node) {
  Node& base = *graph::base_of(node);
  if (!base.is_streamed() || !is_small_result(base)) return;
  constexpr std::size_t max_visits = 64;
  const runtime::InterruptibleLock lock(base.context.evaluation_mutex());
  std::vector<Node*> visited = {&base};
  for (std::size_t next = 0; next < visited.size(); ++next) {
    const Node& own = *visited[next];
    if (own.file || own.rows || !is_small_result(own) || visited.size() > max_visits) return;
    for (const NodePtr& input : own.inputs) {
      if (input && input->is_streamed()) visited.push_back(graph::base_of(input).get());
    }
  }
  for (Node* own : visited) own->streamed.store(false, std::memory_order_relaxed);
}

void bound_streamed_depth(Node& node) {
  for (const NodePtr& input : node.inputs) {
    if (input) update_streamed(input);
    if (!input || !input->is_streamed() || depth_of_reading(input).value_or(0) == 0) continue;
    const NodePtr& base = graph::base_of(input);
    if (base->streamed_depth.load(std::memory_order_relaxed) >= max_depth) cut_behind(base);
  }
  node.streamed_depth.store(depth_of(node), std::memory_order_relaxed);
}

}  // namespace tenure::engine
