#include "engine/evaluation/streamed_loops.hpp"

#include <algorithm>

#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/pending_work.hpp"
#include "engine/evaluation/streamed_depth.hpp"
#include "engine/evaluation/streamer.hpp"
#include "engine/graph/subgraph.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::engine {
namespace {

using graph::Node;
using graph::NodePtr;

/// The pending results around a deep value that something else still needs, oldest first.
struct Surroundings {
  /// Those behind it.
  std::vector<NodePtr> small_state;
  std::vector<NodePtr> large_state;
  /// The small ones that share work with it, as the losses in a loop's log do.
  std::vector<NodePtr> log_entries;
  /// The memory that only this work keeps alive, such as the loop's previous state.
  std::size_t old_state_bytes = 0;
};

/// Evaluating a node makes all that follow from it shallower, so this measures those in the subgraph again.
void update_depths(const graph::Subgraph& subgraph) {
  for (const graph::Subgraph::Entry& entry : subgraph.entries()) {
    Node& node = *entry.node;
    if (!node.is_streamed() || node.is_view()) continue;
    node.file ? node.streamed_depth.store(0, std::memory_order_relaxed) : measure_depth(node);
  }
}

bool is_still_deep(const NodePtr& base) {
  if (!is_deep(*base)) return false;
  const runtime::InterruptibleLock lock(base->context.evaluation_mutex());
  graph::Subgraph subgraph;
  subgraph.add(base);
  update_depths(subgraph);
  return is_deep(*base);
}

Surroundings surroundings_of(const NodePtr& base) {
  const runtime::InterruptibleLock lock(base->context.evaluation_mutex());
  graph::Subgraph subgraph;
  subgraph.add(base);
  const std::size_t behind_count = subgraph.entries().size();
  for (const std::weak_ptr<Node>& latest : PendingWork::of_this_thread(base->context).streamed.latest()) {
    if (const NodePtr node = latest.lock(); node && node->is_streamed()) subgraph.add(node);
  }
  std::vector<bool> is_related(subgraph.entries().size());
  const auto reads_related = [&](const NodePtr& input) { return input && is_related[input->subgraph_position]; };
  Surroundings around;
  for (std::size_t position = 0; position < is_related.size(); ++position) {
    const graph::Subgraph::Entry& entry = subgraph.entries()[position];
    const Node& node = *entry.node;
    const bool is_behind = position < behind_count;
    if (is_behind && node.buffer && !entry.is_held()) around.old_state_bytes += node.size_bytes();
    if (!node.is_streamed() || node.file) continue;
    is_related[position] = (is_behind && !node.is_view()) || std::ranges::any_of(node.inputs, reads_related);
    if (node.is_view() || !is_related[position] || !entry.is_held()) continue;
    if (is_small_result(node)) {
      (is_behind ? around.small_state : around.log_entries).push_back(entry.node);
    } else if (is_behind && !node.is_expansion()) {
      // What follows a batch's rows, such as a layer's output, is soon dropped.
      const bool follows_rows = node.streamed_rows.load(std::memory_order_relaxed) != 0;
      if (!follows_rows || entry.node == base) around.large_state.push_back(entry.node);
    }
  }
  return around;
}

/// The latest of the large states that do not grow with the files, for as long as they leave most of the memory free.
std::vector<NodePtr> states_to_keep(std::span<const NodePtr> states, std::size_t old_state_bytes) {
  if (states.empty()) return {};
  std::vector<NodePtr> summaries = streamer().summaries_among(states);
  std::ranges::reverse(summaries);
  std::uint64_t room_bytes = old_state_bytes + states[0]->context.pool().unused_bytes() / 4;
  std::vector<NodePtr> kept;
  for (const NodePtr& node : summaries) {
    if (node->size_bytes() > room_bytes) continue;
    room_bytes -= node->size_bytes();
    kept.push_back(node);
  }
  std::ranges::reverse(kept);
  return kept;
}

bool try_to_evaluate(std::span<const NodePtr> roots) {
  try {
    evaluate(roots);
    return true;
  } catch (const MemoryError&) {
    return false;
  }
}

/// What does not fit stays pending, and whoever needs it gets the error.
void evaluate_surroundings(const NodePtr& base) {
  Surroundings around = surroundings_of(base);
  std::vector<NodePtr> roots = states_to_keep(around.large_state, around.old_state_bytes);
  roots.insert(roots.end(), around.small_state.begin(), around.small_state.end());
  roots.insert(roots.end(), around.log_entries.begin(), around.log_entries.end());
  around = {};
  if (try_to_evaluate(roots)) return;
  // One at a time, so that each has the memory that the others have freed.
  for (const NodePtr& root : roots) try_to_evaluate({&root, 1});
}

void cut_behind(const NodePtr& base) {
  // An earlier cut may have shortened it.
  if (!is_still_deep(base)) return;
  evaluate_surroundings(base);
  if (is_still_deep(base)) {
    // If a small value does not fit, this raises the error now: each later step would only need more.
    is_small_result(*base) ? evaluate({&base, 1}) : streamer().checkpoint(base);
    base->streamed_depth.store(0, std::memory_order_relaxed);
  }
  PendingWork::of_this_thread(base->context).streamed.release_latest(base->context);
}

/// Large values that users hold, and whose chain of work has grown from one evaluation to the next. That happens in a
/// loop such as `u = u - u.mean(axis=0)`, where each pass would repeat all the steps before it.
struct GrowingStates {
  std::vector<NodePtr> all;
  /// Those whose repeated work has taken longer than writing and reading a checkpoint would.
  std::vector<NodePtr> costly;
};

/// It also counts this evaluation for each large value.
GrowingStates find_growing_states(std::span<const NodePtr> roots) {
  // Two rounds of growth are common without a loop: a file is cleaned, and then centred.
  constexpr int min_rounds = 3;
  constexpr std::int64_t checkpoint_work = 128;
  struct Chain {
    /// How many evaluations it has grown after.
    int rounds = 0;
    std::int64_t repeated_work = 0;
  };
  const runtime::InterruptibleLock lock(roots[0]->context.evaluation_mutex());
  graph::Subgraph subgraph;
  for (const NodePtr& root : roots) subgraph.add(root);
  // Even one element of a small result may take a whole pass.
  const std::vector<bool> is_computed = subgraph.find_wholly_computed(small_result_bytes);
  const auto is_large = [&](const Node& node) {
    return node.is_streamed() && !node.is_view() && !node.file && !is_small_result(node) &&
           is_computed[node.subgraph_position];
  };
  std::vector<Chain> chains(is_computed.size());
  GrowingStates states;
  for (const graph::Subgraph::Entry& entry : subgraph.entries()) {
    Node& node = *entry.node;
    if (!is_large(node)) continue;
    Chain& chain = chains[node.subgraph_position];
    ++node.times_computed;
    for (const NodePtr& input : node.inputs) {
      if (!input || !is_large(*graph::base_of(input))) continue;
      const Node& base = *graph::base_of(input);
      const Chain& before = chains[base.subgraph_position];
      chain.rounds = std::max(chain.rounds, before.rounds + (base.times_computed > node.times_computed ? 1 : 0));
      chain.repeated_work = std::max(chain.repeated_work, before.repeated_work);
    }
    chain.repeated_work += std::int64_t{node.own_work()} * (node.times_computed - 1);
    if (chain.rounds < min_rounds || !entry.is_held() || entry.is_output || node.is_expansion()) continue;
    states.all.push_back(entry.node);
    if (chain.repeated_work >= checkpoint_work) states.costly.push_back(entry.node);
  }
  return states;
}

}  // namespace

void store_growing_states(std::span<const NodePtr> roots) {
  const GrowingStates states = find_growing_states(roots);
  try {
    if (const std::vector<NodePtr> kept = states_to_keep(states.all, 0); !kept.empty()) streamer().evaluate(kept, {});
  } catch (const MemoryError&) {
    // They stay streamed.
  }
  // The earlier ones are usually behind the last.
  if (!states.costly.empty() && states.costly.back()->is_streamed()) streamer().checkpoint(states.costly.back());
}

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
    if (deepens(node, input)) cut_behind(graph::base_of(input));
  }
  measure_depth(node);
}

}  // namespace tenure::engine
