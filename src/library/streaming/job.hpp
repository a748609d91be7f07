#pragma once

#include "library/streaming/budget.hpp"
#include "library/streaming/passes.hpp"
#include "runtime/transfer/byte_stream.hpp"

// Takes streamed nodes, plans their evaluation, and runs it into memory or into a sink.

namespace tenure::streaming {

/// One evaluation of streamed tensors (the roots). The constructor only plans the passes; `run` reads and computes.
class Job {
 public:
  /// `needed_by` names the operation that needs the roots whole in memory, if any. It is used in error messages.
  /// `can_write_ahead` tells whether the sink takes a result out of order.
  Job(std::span<const graph::NodePtr> roots, Delivery delivery, std::string_view needed_by = {},
      bool can_write_ahead = true);

  /// Whether the job is computed without cutting it into blocks, which the files' load mode must allow.
  bool is_one_piece() const { return is_one_piece_; }
  /// The error message if the job does not fit in memory; otherwise empty.
  const std::string& refusal() const { return budget_.refusal; }
  /// For `Delivery::Written`: whether the root's elements are produced in row-major order.
  bool writes_in_order() const { return budget_.passes.back().pass.goals[0].tiling.is_in_order(); }

  /// Runs the passes. The nodes of held roots and of Merged vertices get their buffers; a written root goes to `sink`.
  /// Throws MemoryError, before reading anything, if the job does not fit.
  void run(runtime::ByteSink* sink = nullptr) &&;
  std::string describe() const;

 private:
  void plan(Delivery delivery, const BlockSizes& sizes, bool may_merge_chunks = true);

  JobGraph graph_;
  /// References to the buffers of the External inputs, which keep them from being evicted.
  std::vector<runtime::BufferPtr> pinned_;
  /// The External inputs that are not evaluated yet, and the device memory needed by those and by the ones in host
  /// memory.
  std::vector<graph::NodePtr> pending_;
  std::size_t external_bytes_ = 0;
  Budget budget_;
  bool is_one_piece_ = false;
};

/// Whether every file behind the graph may be read in one piece.
bool allows_one_piece(const JobGraph& graph);

}  // namespace tenure::streaming
