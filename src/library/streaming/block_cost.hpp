#pragma once

#include <string>

#include "library/streaming/block.hpp"

namespace tenure::streaming {

/// The device memory that the largest of a pass's blocks takes. It is found by planning them, and running nothing.
struct BlockCost {
  std::size_t read_bytes = 0;
  /// Its results, or its partial ones.
  std::size_t result_bytes = 0;
  /// At the peak, beside what is read. It includes the results.
  std::size_t work_bytes = 0;
  /// What the pass holds from one block to the next: partial results, and the latest pieces of scans.
  std::size_t state_bytes = 0;
};

BlockCost block_cost(const JobGraph& graph, const Pass& pass);
/// The kernels of the first block, for people.
std::string describe_block(const JobGraph& graph, const Pass& pass);

}  // namespace tenure::streaming
