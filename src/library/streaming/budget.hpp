#pragma once

#include "library/streaming/block_cost.hpp"

// Takes a job's passes and the available memory, and returns the passes cut into segments, or the reason why they do
// not fit. Nothing here changes the bits of a result.

namespace tenure::streaming {

/// The device memory that a job may use.
struct AvailableMemory {
  /// `free_bytes` is available now. `most_bytes` also counts what evicting tensors to the host would free.
  std::size_t free_bytes = 0;
  std::size_t most_bytes = 0;
  bool is_limited = false;
};

AvailableMemory available_memory(runtime::Context& context);

/// A pass, cut into segments: runs of blocks that are read together, and written together.
struct SegmentedPass {
  Pass pass;
  BlockCost cost;
  std::int64_t blocks_per_segment = 1;
  /// Whether the next segment is read, and the one before is written, while one is computed.
  bool overlaps = false;
  /// The results of earlier passes that can be freed after this pass, because no later one needs them.
  std::vector<VertexBox> releases = {};
  /// The peak memory during this pass, including the results of earlier passes that are still held.
  std::size_t peak_bytes = 0;

  std::int64_t segment_count() const { return ceil_div(pass.block_count(), blocks_per_segment); }
};

struct Budget {
  std::vector<SegmentedPass> passes;
  std::size_t peak_bytes = 0;
  /// Empty if the job fits. Otherwise an error message that names the operation responsible and the memory it needs.
  std::string refusal = {};
};

/// Chooses each pass's segments to fit the available memory. `external_bytes` is the memory needed by inputs that are
/// not streamed and not yet on the device.
Budget fit(const JobGraph& graph, std::vector<Pass> passes, const AvailableMemory& available,
           std::size_t external_bytes);

}  // namespace tenure::streaming
