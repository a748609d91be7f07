#pragma once

#include <span>
#include <vector>

#include "engine/graph/subgraph.hpp"

// Takes the pending results of one thread, and returns those to evaluate: to bound their work, or to free memory.

namespace tenure::engine {

/// The graph behind some results, with what each of its nodes keeps alive. Hold the evaluation lock for as long as it
/// lives.
class PendingGraph {
 public:
  /// First add the results since the last cut, in the order in which they were recorded; and then those that earlier
  /// cuts have left pending.
  void add_recent(const graph::NodePtr& result);
  void add_older(const graph::NodePtr& result) { subgraph_.add(result); }
  /// Call this once, after the last result, and hold no pointer to a result that a user does not. `newest` is the
  /// result being recorded, if there is one: its caller still holds its operands, but is probably about to drop them.
  void finish(const graph::Node* newest);

  /// The bytes of all the buffers that the graph reads.
  std::size_t read_bytes() const { return read_bytes_; }
  /// The work of the recent results, and of what is pending behind them.
  std::int64_t recent_work() const { return recent_work_; }

  struct Release {
    /// The results that users hold, and that are smaller than the buffers which only they keep alive.
    std::vector<graph::NodePtr> roots;
    /// How much less memory is in use once those are evaluated.
    std::size_t freed_bytes = 0;
  };

  Release release() const;

  struct Cut {
    /// What must be materialised so that only the newest results stay pending.
    std::vector<graph::NodePtr> roots;
    /// The work of those.
    int remaining_work = 0;
  };

  /// Cuts the recent results where the fewest bytes cross the cut. The nodes after the cut count as recent in `period`.
  Cut cut(std::uint64_t period);

  /// The results that users hold, and that read `source`.
  std::vector<graph::NodePtr> held_readers(const graph::Node& source) const;

 private:
  struct Facts {
    /// Whether a user holds the node, or a view of it.
    bool is_held = false;
    /// The position of its last consumer.
    std::size_t last_use = 0;
    /// Its share of the buffers and checkpoints that no user holds. A node passes its share on to its consumers, unless
    /// it is held.
    double kept_bytes = 0;
  };

  const graph::Node& node_at(std::size_t position) const { return *subgraph_.node_at(position); }
  bool has_value(std::size_t position) const;
  std::size_t best_cut() const;
  std::uint64_t signature_at(std::size_t cut) const;
  /// The work of the large nodes behind this one, which would be done again at each use if it stayed pending.
  int large_work_behind(std::size_t position, int limit) const;
  bool is_better_left_pending(std::size_t position) const;

  graph::Subgraph subgraph_{graph::Subgraph::SmallNodes::AreIncluded};
  std::vector<Facts> facts_;
  /// For each recent result, the position after it.
  std::vector<std::size_t> recent_ends_;
  /// The pending operands of the newest result, which pass their shares on although they are held.
  std::vector<std::size_t> handed_on_;
  std::int64_t recent_work_ = 0;
  std::size_t read_bytes_ = 0;
  const graph::Node* newest_ = nullptr;
};

}  // namespace tenure::engine
