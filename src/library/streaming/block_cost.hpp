#pragma once

#include <string>

#include "library/streaming/block.hpp"
#include "runtime/cache/kernel_cache.hpp"

// Takes a pass, and finds the device memory and the kernels that its blocks need.

namespace tenure::streaming {

/// The device memory that one block of a pass needs at most. It comes from a dry run, which plans blocks but runs
/// nothing.
struct BlockCost {
  std::size_t read_bytes = 0;
  /// The block's results, or its partial results.
  std::size_t result_bytes = 0;
  /// The peak while the block is computed. It includes the results, but not `read_bytes`.
  std::size_t work_bytes = 0;
  /// What the pass holds from one block to the next: partial results, and the latest pieces of scans.
  std::size_t state_bytes = 0;
};

BlockCost block_cost(const JobGraph& graph, const Pass& pass);
/// Adds the kernels of the first and the last block, and of the merges, unless they are loaded.
void add_block_kernels(const JobGraph& graph, const Pass& pass, runtime::KernelCache::Generators& kernels);
/// A human-readable list of the first block's kernels.
std::string describe_block(const JobGraph& graph, const Pass& pass);

}  // namespace tenure::streaming
