#pragma once

#include "ir/graph.hpp"
#include "ir/kernel.hpp"
#include "ir/target.hpp"

// The two kernels of a radix sort's pass. A group takes one tile of one row. They are written once, for any size of
// group: with a single item the barriers fall away, and what remains is a counting sort in the cache.

namespace tenure::kernels {

/// All that is compiled into the kernels.
struct RadixTuning {
  DType key = uint32;
  ir::SortResult result = ir::SortResult::Positions;
  /// Of the counts too.
  DType position = int32;
  int group_size = 1;
  int digit_bits = 8;
  int per_item = 1;

  bool has_positions() const { return result == ir::SortResult::Positions; }
  int digits() const { return 1 << digit_bits; }
  int tile_length() const { return group_size * per_item; }
};

RadixTuning tune_radix(DType key, ir::SortResult result, std::int64_t row_length, const ir::Target& target);

// The arguments of both start with the keys, the row's length, its tiles, and the digit's lowest bit.

/// Then the counts that it writes, ordered by row, digit and tile.
ir::Kernel radix_count_kernel(const RadixTuning& tuning, const ir::Target& target);

/// Then the positions, unused in the first pass; the counts' running sums along each row, unused if it has one tile;
/// the new keys, unused in the last pass if positions are the result; and the new positions.
ir::Kernel radix_place_kernel(const RadixTuning& tuning, const ir::Target& target);

}  // namespace tenure::kernels
