#pragma once

#include "library/streaming/goal.hpp"
#include "library/streaming/merging.hpp"

namespace tenure::streaming {

/// A box of some vertex, with its values.
struct Piece {
  Box box;
  Tensor values;
};

/// Where a block gets its inputs and has its work done: in earnest, or only to learn what that takes.
class BlockExecutor {
 public:
  virtual ~BlockExecutor() = default;

  virtual Tensor read(const VertexBox& part) = 0;
  virtual Tensor given(std::size_t vertex) = 0;
  /// The value of an earlier goal that contains the part.
  virtual Piece made(const VertexBox& part) = 0;
  /// The same from the latest piece of a carried scan.
  virtual Piece carried(const VertexBox& part) = 0;
  virtual void carry(std::size_t scan, Piece piece) = 0;
  /// Evaluates tensors that are no views. It may put others in their places.
  virtual void materialize(std::span<Tensor* const> tensors) = 0;
};

/// Goals whose blocks are made together, so that the files are read once for all.
struct Pass {
  std::vector<Goal> goals;
  /// Whether a scan goes on from each block to the next.
  bool carries = false;

  std::int64_t block_count() const { return goals[0].tiling.count(); }
  Demand demand(const JobGraph& graph, std::int64_t block) const;
};

/// Records and settles one block. For each goal it gives the partial result, or else the values of the block's box.
/// Each is packed, in memory that nothing else has. The same block always becomes the same launches.
std::vector<Partial> make_block(const JobGraph& graph, const Pass& pass, std::int64_t block, const Demand& demand,
                                BlockExecutor& executor);

/// Records and settles the merge of two such partial results.
Partial make_merge(const Vertex& vertex, const Partial& earlier, const Partial& later, BlockExecutor& executor);

}  // namespace tenure::streaming
