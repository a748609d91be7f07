#pragma once

#include <vector>

#include "runtime/backend.hpp"

// Takes the memory ranges that each command reads and writes, and says where a pipeline barrier is needed.

namespace tenure::vulkan {

/// Decides where a queue needs a barrier, from what its commands have touched since the last one.
class Hazards {
 public:
  /// Notes the next command, and says whether a barrier must go before it. Null stands for all memory.
  bool needs_barrier(const runtime::Footprint* footprint);

 private:
  std::vector<runtime::Extent> reads_;
  std::vector<runtime::Extent> writes_;
  bool has_touched_all_ = false;
};

}  // namespace tenure::vulkan
