#pragma once

#include <functional>

#include "compiler/schedules/call.hpp"
#include "compiler/schedules/region.hpp"

// Splits a region with a long row into regions that work on chunks of it. That gives every core work, and keeps each
// chain of additions short. The chunks depend on the shape alone, so the results do not depend on the number of cores.

namespace tenure::schedules {

struct Chunking {
  std::int64_t length = 0;
  /// Whether the partial results of one row are neighbours in memory. If not, those of one chunk are.
  bool along_row = true;
};

struct SplitReduction {
  /// Chunked: reduces each chunk to a partial result.
  Region partials;
  /// Reduces the partial results, and does the work that follows the reductions.
  Region rest;
};

/// For a normalised region with one pass.
SplitReduction split_reduction(const Region& region, const Chunking& chunking, const NewSlot& new_slot);

struct SplitScan {
  /// Chunked: reduces each chunk.
  Region totals;
  /// Scans the totals.
  Region carries;
  /// Chunked: scans each chunk, starting from its carry.
  Region chunks;
};

SplitScan split_scan(const Region& region, const Chunking& chunking, const NewSlot& new_slot);

}  // namespace tenure::schedules
