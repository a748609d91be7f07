#pragma once

#include <memory>
#include <vector>

#include "engine/evaluation/streamed_results.hpp"
#include "engine/evaluation/value_positions.hpp"
#include "engine/graph/node.hpp"
#include "engine/small/interpret.hpp"

// The one rule for when work runs that nobody has asked for. Each thread keeps its pending results in order. When they
// add up to a kernel's worth of work, the older ones are evaluated together. When they keep much memory alive that
// users have let go of, those that free it are evaluated.

namespace tenure::engine {

class PendingGraph;

/// One thread's pending results on one device. It does not keep them alive.
class PendingWork {
 public:
  static PendingWork& of_this_thread(runtime::Context& context);

  explicit PendingWork(runtime::Context& context);
  PendingWork(const PendingWork&) = delete;
  PendingWork& operator=(const PendingWork&) = delete;
  /// Leaves the results to the next thread that records on the device.
  ~PendingWork();

  /// A recent result that is still pending and has this value, or null.
  graph::NodePtr find_equal(graph::ValueId value) const;
  /// Takes a result that has just been recorded, and evaluates what the rule asks for.
  void add(const graph::NodePtr& result);

  /// What `Node::counted_in` is for the nodes that results have read since the last cut.
  std::uint64_t period() const { return period_; }

  /// Evaluates the results that keep `base` alive and are at most half its size, so that it can be freed or
  /// overwritten.
  void evaluate_readers_of(const graph::NodePtr& base);
  /// The same, but only for those that are small work.
  void interpret_readers_of(const graph::NodePtr& base, small::Interpreter& interpreter);
  /// Evaluates all that frees memory. Returns whether it evaluated anything.
  bool reclaim();

  /// The index checks of this thread's assignments, until a read has made them.
  graph::Checks unreported_checks;
  /// Streamed work is not among the other results, since it has a rule of its own.
  StreamedResults streamed;

 private:
  struct Result {
    std::weak_ptr<graph::Node> node;
    /// Zero for small work, which is not shared.
    graph::ValueId value = 0;
  };

  struct Orphans;

  void adopt_orphans();
  void append(const graph::NodePtr& result);
  void count_input(graph::Node& input);
  void start_period();
  /// Drops the results that are evaluated or freed, and fills `graph` with the others. It needs the evaluation lock.
  void collect(PendingGraph& graph, const graph::Node* newest);
  void drop_finished_from_end();
  void bound_work(const graph::Node& newest);
  void bound_small_work();
  void bound_memory(const graph::Node& newest);

  runtime::Context& context_;
  /// What threads that have ended left pending on this device.
  std::atomic<Orphans*>* orphans_ = nullptr;
  std::vector<Result> results_;
  /// The position in `results_` of each value that a later operation may share. An entry may be out of date.
  ValuePositions positions_;
  /// Names the time since the last cut.
  std::uint64_t period_ = 0;
  /// The work that was recorded in this period. Some of it may have been evaluated or dropped since.
  std::int64_t work_ = 0;
  /// Whether all that is pending is small work.
  bool is_all_small_ = true;
  /// Whether a result has a long chain behind it that is not in `results_`, as when threads take turns at a loop.
  bool has_long_chain_ = false;
  /// At least the bytes of the buffers that the results read, and that figure when the memory was last looked at.
  std::size_t read_bytes_ = 0;
  std::size_t checked_read_bytes_ = 0;
  /// The bytes of the results that were recorded since then.
  std::size_t recorded_bytes_ = 0;
};

/// `PendingWork::reclaim` for this thread, unless that is in the middle of an evaluation.
bool reclaim_memory(runtime::Context& context);

}  // namespace tenure::engine
