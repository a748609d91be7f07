#pragma once

#include "library/streaming/block_cost.hpp"

// How a job's passes fit into the memory that there is. Nothing here changes the bits of a result.

namespace tenure::streaming {

struct Room {
  /// What can be had without moving any tensor to the host, and with that.
  std::size_t free_bytes = 0;
  std::size_t most_bytes = 0;
  bool is_limited = false;
};

Room room_on(runtime::Context& context);

/// A pass, cut into segments: runs of blocks that are read together, and written together.
struct SegmentedPass {
  Pass pass;
  BlockCost cost;
  std::int64_t blocks_per_segment = 1;
  /// Whether the next segment is read, and the one before is written, while one is computed.
  bool overlaps = false;
  /// The results of earlier passes that no later one needs.
  std::vector<VertexBox> releases = {};
  /// With those of earlier passes.
  std::size_t peak_bytes = 0;

  std::int64_t segment_count() const { return ceil_div(pass.block_count(), blocks_per_segment); }
};

struct Budget {
  std::vector<SegmentedPass> passes;
  std::size_t peak_bytes = 0;
  /// Empty if the job fits. Otherwise it names the operation that is to blame, and the memory that it needs.
  std::string refusal = {};
};

/// `given_bytes` is for the tensors that are not streamed, and not yet on the device.
Budget fit(const JobGraph& graph, std::vector<Pass> passes, const Room& room, std::size_t given_bytes);

}  // namespace tenure::streaming
