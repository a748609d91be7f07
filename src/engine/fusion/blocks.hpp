#pragma once

#include <map>

#include "engine/fusion/fusion.hpp"

// Takes fused kernels, and returns the order in which they run. A large product that is only reduced, but cannot share
// a kernel with its reductions, runs together with them a block at a time, so that only one block of it is in memory.
// Each reduction keeps its schedule, and so its bits.

namespace tenure::engine {

/// One kernel, or several that take turns on each block.
struct KernelRun {
  /// The part of a member's region that belongs to the block which starts at `first`.
  schedules::Region block_of(std::size_t member, schedules::Region region, std::int64_t first) const;

  std::vector<std::size_t> kernels;
  /// For each of them, the outer axis that is cut.
  schedules::AxisList axes = {};
  /// Of that axis, and of a block along it.
  std::int64_t extent = 0;
  std::int64_t block_extent = 0;
  /// The stored nodes that have memory for one block only, and how much that is.
  std::map<std::size_t, std::size_t> block_bytes = {};
};

std::vector<KernelRun> runs_in_blocks(const ir::Graph& graph, const Fusion& fusion,
                                      const std::vector<schedules::Region>& regions, const ir::Target& target);

}  // namespace tenure::engine
