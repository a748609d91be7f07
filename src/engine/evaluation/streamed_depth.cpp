#include "engine/evaluation/streamed_depth.hpp"

#include <algorithm>
#include <bit>

#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/pending_work.hpp"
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

/// What reading a streamed input adds to its base's depth. Nothing if the depth is not passed on: a small part of a
/// large value needs little of the work behind it.
std::optional<int> depth_of_reading(const NodePtr& input) {
  const Node& base = *graph::base_of(input);
  if (base.kind() == NodeKind::File) return 0;
  if (is_small_result(base)) return 1;
  if (is_small_result(*input)) return std::nullopt;
  return input->size < base.size ? stage_depth : 0;
}

/// Whether the node adds up large results of reductions, as `total + batch.T @ batch` does. A job holds all of those.
bool joins_large_results(const Node& node) {
  const auto is_large_result = [](const NodePtr& input) {
    return input && input->is_streamed() && input->kind() != NodeKind::Update && !is_small_result(*input) &&
           input->streamed_depth.load(std::memory_order_relaxed) > 0;
  };
  return std::ranges::count_if(node.inputs, is_large_result) > 1 && node.inputs[0] != node.inputs[1];
}

bool is_stage(const Node& node) {
  return node.kind() == NodeKind::Reduce || node.kind() == NodeKind::Matmul || node.kind() == NodeKind::Scan ||
         joins_large_results(node);
}

int depth_of(const Node& node) {
  int depth = 0;
  for (const NodePtr& input : node.inputs) {
    const std::optional<int> added = input && input->is_streamed() ? depth_of_reading(input) : std::nullopt;
    if (added) depth = std::max(depth, graph::base_of(input)->streamed_depth.load(std::memory_order_relaxed) + *added);
  }
  return depth + (is_stage(node) ? stage_depth : 0);
}

bool is_deep(const Node& node) {
  return node.is_streamed() && node.streamed_depth.load(std::memory_order_relaxed) >= max_depth;
}

/// Brings the depths behind `base` up to date, and returns the results that something else still needs: those behind
/// it, and those that share work with it, as the losses in a loop's log do.
std::vector<NodePtr> results_around(const NodePtr& base) {
  const runtime::InterruptibleLock lock(base->context.evaluation_mutex());
  graph::Subgraph subgraph;
  subgraph.add(base);
  const std::size_t behind_count = subgraph.entries().size();
  for (const std::weak_ptr<Node>& latest : PendingWork::of_this_thread(base->context).streamed.latest()) {
    if (const NodePtr node = latest.lock(); node && node->is_streamed()) subgraph.add(node);
  }
  std::vector<bool> is_related(subgraph.entries().size());
  const auto reads_related = [&](const NodePtr& input) { return input && is_related[input->subgraph_position]; };
  std::vector<NodePtr> results;
  for (std::size_t position = 0; position < is_related.size(); ++position) {
    const graph::Subgraph::Entry& entry = subgraph.entries()[position];
    Node& node = *entry.node;
    if (!node.is_streamed() || node.file) continue;
    is_related[position] =
        (position < behind_count && !node.is_view()) || std::ranges::any_of(node.inputs, reads_related);
    if (node.is_view() || !is_related[position]) continue;
    node.streamed_depth.store(depth_of(node), std::memory_order_relaxed);
    if (entry.is_held()) results.push_back(entry.node);
  }
  return results;
}

/// Evaluates the results around a deep value that are small, or that do not grow with the files and fit in memory.
void evaluate_state_around(const NodePtr& base) {
  std::vector<NodePtr> results = results_around(base);
  // An earlier cut has shortened it.
  if (!is_deep(*base)) return;
  const auto is_large = [](const NodePtr& node) { return !is_small_result(*node); };
  std::vector<NodePtr> large_results;
  std::ranges::copy_if(results, std::back_inserter(large_results), [&](const NodePtr& node) {
    return is_large(node) && !node->is_expansion() && node->streamed_depth.load(std::memory_order_relaxed) > 0;
  });
  std::erase_if(results, is_large);
  if (!large_results.empty()) {
    std::vector<NodePtr> all = streamer().summaries_among(large_results);
    all.insert(all.end(), results.begin(), results.end());
    try {
      evaluate(all);
    } catch (const MemoryError&) {
      // The large ones stay streamed.
    }
  }
  evaluate(results);
  if (base->is_streamed()) results_around(base);
}

/// Work that stays within rows costs the same at any depth, and may have no state to evaluate. So it is looked at only
/// where its depth has just doubled.
bool has_just_doubled(const Node& node) {
  const auto depth = static_cast<unsigned>(node.streamed_depth.load(std::memory_order_relaxed));
  return depth - std::bit_floor(depth) < 2 * stage_depth;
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
    if (!input || !is_deep(*graph::base_of(input))) continue;
    const NodePtr& base = graph::base_of(input);
    const std::optional<int> added = depth_of_reading(input);
    if (!added || (*added == 0 && !(is_stage(node) && has_just_doubled(*base)))) continue;
    evaluate_state_around(base);
    if (*added > 0 && is_deep(*base)) {
      streamer().checkpoint(base);
      base->streamed_depth.store(0, std::memory_order_relaxed);
    }
    PendingWork::of_this_thread(node.context).streamed.release(node.context);
  }
  node.streamed_depth.store(depth_of(node), std::memory_order_relaxed);
}

}  // namespace tenure::engine
