#pragma once

#include "library/streaming/demand.hpp"
#include "library/streaming/tiling.hpp"

// Takes a box that a job must compute, and chooses how to cut it into blocks.

namespace tenure::streaming {

/// One output of a pass: a box of a vertex that is computed block by block, and either held in memory or written to a
/// sink.
struct Goal {
  Goal(const JobGraph& graph, VertexBox part, bool is_written);

  /// The box of `space` that a block covers.
  Box box_of(std::int64_t block) const { return part_of(space, tiling.block(block)); }
  std::vector<BoxRequest> requests(const JobGraph& graph, std::int64_t block) const;
  bool merges(const JobGraph& graph) const { return !is_written && graph[part.vertex].strategy == Strategy::Merged; }

  VertexBox part;
  bool is_written;
  /// The index space that is cut into blocks. It is usually `part.box`. For a Merged vertex it is the loops before the
  /// reduction, and for a carried scan it extends back to the start of the scanned axis.
  Box space;
  Tiling tiling;
  /// Boxes that every block uses. They are computed once, before the blocks.
  std::vector<VertexBox> shared = {};
  /// Everything that must be computed before this goal: `shared`, and the materialised vertices that it uses.
  std::vector<VertexBox> needs = {};
};

/// Target sizes for blocks. They depend only on shapes, so that a memory limit cannot change the bits of a result.
struct BlockSizes {
  /// `total_bytes` is how much the job reads; see `job_bytes`.
  explicit BlockSizes(double total_bytes);
  /// Infinite sizes, with which every goal is a single block.
  static BlockSizes unbounded();

  static constexpr double max_block_bytes = 16 << 20;

  /// The target size of the largest tensor in a block.
  double block_bytes;
  /// A row up to this long is not cut, even if that makes the block larger.
  double row_bytes;
  /// Whether the blocks of a result that is written may follow the chunks of its files, even out of order.
  bool may_write_by_chunks = true;
};

/// The vertices that the goal's blocks may use: its own, and its inputs back to the External and materialised ones.
std::vector<std::size_t> vertices_used(const JobGraph& graph, const Goal& goal);

/// The bytes of the largest tensor that a block of the goal reads or stores.
double largest_tensor_bytes(const JobGraph& graph, const Goal& goal);

/// Sets the goal's tiling, and what its blocks share.
void cut_into_blocks(const JobGraph& graph, Goal& goal, const BlockSizes& sizes);
/// For a goal that has been cut so: cuts it anew along the chunks of its files, if they have any.
void follow_chunks(const JobGraph& graph, Goal& goal, const BlockSizes& sizes);

}  // namespace tenure::streaming
