#pragma once

#include "library/streaming/demand.hpp"
#include "library/streaming/tiling.hpp"

namespace tenure::streaming {

/// A part that a job makes, block by block, to hold it in memory or to write it.
struct Goal {
  Goal(const JobGraph& graph, VertexBox part, bool is_written);

  /// The box of `space` that a block covers.
  Box box_of(std::int64_t block) const { return part_of(space, tiling.block(block)); }
  std::vector<Want> wants(const JobGraph& graph, std::int64_t block) const;
  bool merges(const JobGraph& graph) const { return !is_written && graph[part.vertex].strategy == Strategy::Merged; }

  VertexBox part;
  bool is_written;
  /// What is cut into blocks: the part, or the loops of a Merged vertex. A carried scan starts at its beginning.
  Box space;
  Tiling tiling;
  /// What all of its blocks use, and is made before them.
  std::vector<VertexBox> shared = {};
  /// Those, and the kept vertices that it uses.
  std::vector<VertexBox> needs = {};
};

/// The sizes that the shapes alone decide, so that no limit can change the bits of a result.
struct BlockSizes {
  /// For a job that reads so much.
  explicit BlockSizes(double total_bytes);
  /// With these nothing is cut.
  static BlockSizes unbounded();

  static constexpr double max_block_bytes = 16 << 20;

  /// The largest tensor of a block.
  double block_bytes;
  /// A row up to this long is not cut, even if that makes the block larger.
  double row_bytes;
};

/// The vertices that the goal's blocks may use: its own, and back from there to those that are given or kept.
std::vector<std::size_t> vertices_used(const JobGraph& graph, const Goal& goal);

/// The bytes of the largest tensor that a block of the goal reads or stores.
double largest_tensor_bytes(const JobGraph& graph, const Goal& goal);

/// Sets the goal's tiling, and what its blocks share.
void cut_into_blocks(const JobGraph& graph, Goal& goal, const BlockSizes& sizes);

}  // namespace tenure::streaming
