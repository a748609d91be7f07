#pragma once

#include "library/streaming/goal.hpp"
#include "library/streaming/merging.hpp"

// Computes one block of a pass: takes the boxes that the block needs, records an ordinary graph for them, and returns
// the block's results.

namespace tenure::streaming {

/// The values of one box of a vertex, together with that box.
struct Piece {
  Box box;
  Tensor values;
};

/// Supplies a block's inputs and evaluates its tensors. One implementation runs on the device (run.cpp). The other is a
/// dry run, which only measures the memory that the block needs (block_cost.cpp).
class BlockExecutor {
 public:
  virtual ~BlockExecutor() = default;

  virtual Tensor read(const VertexBox& part) = 0;
  virtual Tensor external(std::size_t vertex) = 0;
  /// Returns the result of an earlier goal whose box contains `part`.
  virtual Piece earlier_result(const VertexBox& part) = 0;
  /// Returns the piece that the previous block computed of a carried scan, and stored with `carry`.
  virtual Piece carried(const VertexBox& part) = 0;
  virtual void carry(std::size_t scan, Piece piece) = 0;
  /// Evaluates the tensors, none of which may be a view. It may replace them with other tensors.
  virtual void materialize(std::span<Tensor* const> tensors) = 0;
};

/// One sweep over the files. Its goals are computed together, block by block, so that they share the reads.
struct Pass {
  std::vector<Goal> goals;
  /// Whether each block continues a scan from the previous block's last values.
  bool carries = false;

  std::int64_t block_count() const { return goals[0].tiling.count(); }
  Demand demand(const JobGraph& graph, std::int64_t block) const;
};

/// Records and evaluates one block. For each goal it returns the partial result if the goal merges, and otherwise the
/// values of the block's box. Each is contiguous, in a buffer that nothing else shares. The same block always produces
/// the same launches.
std::vector<Partial> make_block(const JobGraph& graph, const Pass& pass, std::int64_t block, const Demand& demand,
                                BlockExecutor& executor);

/// Records and evaluates the merge of two partial results from `make_block`.
Partial make_merge(const Vertex& vertex, const Partial& earlier, const Partial& later, BlockExecutor& executor);

}  // namespace tenure::streaming
