#pragma once

#include "compiler/ir/graph.hpp"
#include "compiler/trace/trace.hpp"

// The kernels of a GPU's radix sort. In those of a pass, a group takes one tile of one row.

namespace tenure::schedules {

inline constexpr int radix_digit_bits = 8;
inline constexpr int radix_digits = 1 << radix_digit_bits;

/// The choices that are compiled into the kernels.
struct RadixTuning {
  DType key = uint32;
  ir::SortResult result = ir::SortResult::Positions;
  /// The dtype of positions, and of the digit counts.
  DType position = int32;
  int group_size = 1;
  int per_item = 1;
  /// Whether a tile takes whole rows, so that one kernel makes all the passes.
  bool holds_rows = false;

  bool has_positions() const { return result == ir::SortResult::Positions; }
  int tile_length() const { return group_size * per_item; }
  /// `bits` bits of a key, starting at bit `shift`, as `int32`.
  tracing::Value bits_of(tracing::Value value, const tracing::Value& shift, int bits) const;
};

/// The tile that a group handles in one pass. The constructor declares the arguments that the counting and placing
/// kernels both start with: the keys, the row's length, the tiles in a row, and the digit's lowest bit.
struct RadixTile {
  explicit RadixTile(const RadixTuning& tuning);

  tracing::Value digit_of(const tracing::Value& key) const { return tuning.bits_of(key, shift, radix_digit_bits); }
  /// Converts an index within the tile to an index within the whole array.
  tracing::Value index_of(const tracing::Value& place) const { return row_start + first + convert(place, int64); }
  /// The place of this tile's count of a digit among all counts, which are ordered by row, digit and tile.
  tracing::Value count_index(const tracing::Value& digit) const;
  /// Where in its row an element of the tile was before the first pass.
  tracing::Value position_at(const tracing::Array& positions, const tracing::Value& place,
                             const tracing::Value& mask) const;
  /// Whether the pass must write the keys.
  tracing::Value keeps_keys() const;

  const RadixTuning& tuning;
  tracing::Array keys = tracing::Array::input(tuning.key);
  tracing::Value row_length = tracing::scalar_argument(int64);
  tracing::Value tiles = tracing::scalar_argument(int64);
  tracing::Value shift = tracing::scalar_argument(int32);
  tracing::Value row;
  /// The tile's index within its row.
  tracing::Value number;
  tracing::Value row_start;
  /// The tile's first position within its row.
  tracing::Value first;
  /// The number of elements in the tile, as `int32`.
  tracing::Value length;
};

/// The further arguments of the kernel that moves the elements.
struct RadixMove {
  explicit RadixMove(const RadixTuning& tuning);

  /// Unused in the first pass.
  tracing::Array positions;
  /// The inclusive scan of the counts along each row.
  tracing::Array ends;
  /// Unused in the last pass if positions are the result.
  tracing::Array new_keys;
  tracing::Array new_positions;
};

RadixTuning tune_radix_groups(RadixTuning tuning, std::int64_t rows, std::int64_t row_length, const ir::Target& target);
/// The two kernels of a pass. The last argument of the first is the counts that it writes.
void trace_count_groups(const RadixTuning& tuning);
void trace_place_groups(const RadixTuning& tuning);

/// The single kernel for a tuning with `holds_rows`. Its arguments are the keys, the result, the total element count, a
/// row's length, the element count of a full tile's rows, and the number of bits in a row's index within the tile.
void trace_radix_rows(const RadixTuning& tuning);

}  // namespace tenure::schedules
