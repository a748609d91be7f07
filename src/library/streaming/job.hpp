#pragma once

#include "library/streaming/budget.hpp"
#include "library/streaming/passes.hpp"
#include "runtime/transfer/byte_stream.hpp"

namespace tenure::streaming {

/// The evaluation of some streamed roots. Making one plans it, and reads and runs nothing.
class Job {
 public:
  /// `needed_by` is the operation that takes the roots whole, if there is one.
  Job(std::span<const graph::NodePtr> roots, Delivery delivery, std::string_view needed_by = {});

  /// Whether the files allow a job in one piece, and this is one.
  bool is_one_piece() const { return is_one_piece_; }
  /// Empty if it fits.
  const std::string& refusal() const { return budget_.refusal; }
  /// Whether a written root comes out in row-major order.
  bool writes_in_order() const { return budget_.passes.back().pass.goals[0].tiling.is_in_order(); }

  /// Gives the held roots their buffers, and the merged results too. Throws MemoryError at once unless it fits.
  void run(runtime::ByteSink* sink = nullptr) &&;
  std::string describe() const;

 private:
  void plan(Delivery delivery, const BlockSizes& sizes);

  JobGraph graph_;
  /// Keeps the given tensors on the device.
  std::vector<runtime::BufferPtr> pinned_;
  /// Those that are pending, and the memory that they and those in host memory will take.
  std::vector<graph::NodePtr> pending_;
  std::size_t given_bytes_ = 0;
  Budget budget_;
  bool is_one_piece_ = false;
};

/// Whether every file behind the graph may be read in one piece.
bool allows_one_piece(const JobGraph& graph);

}  // namespace tenure::streaming
