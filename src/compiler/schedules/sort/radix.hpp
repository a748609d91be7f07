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
  trace::Value bits_of(trace::Value value, const trace::Value& shift, int bits) const;
};

/// The tile that a group handles in one pass. The constructor declares the arguments that the counting and placing
/// kernels both start with: the keys, the row's length, the tiles in a row, and the digit's lowest bit.
struct RadixTile {
  explicit RadixTile(const RadixTuning& tuning);

  trace::Value digit_of(const trace::Value& key) const { return tuning.bits_of(key, shift, radix_digit_bits); }
  /// Converts an index within the tile to an index within the whole array.
  trace::Value index_of(const trace::Value& place) const { return row_start + first + convert(place, int64); }
  /// The place of this tile's count of a digit among all counts, which are ordered by row, digit and tile.
  trace::Value count_index(const trace::Value& digit) const;
  /// Where in its row an element of the tile was before the first pass.
  trace::Value position_at(const trace::Array& positions, const trace::Value& place, const trace::Value& mask) const;
  /// Whether the pass must write the keys.
  trace::Value keeps_keys() const;

  const RadixTuning& tuning;
  trace::Array keys = trace::Array::input(tuning.key);
  trace::Value row_length = trace::scalar_argument(int64);
  trace::Value tiles = trace::scalar_argument(int64);
  trace::Value shift = trace::scalar_argument(int32);
  trace::Value row;
  /// The tile's index within its row.
  trace::Value number;
  trace::Value row_start;
  /// The tile's first position within its row.
  trace::Value first;
  /// The number of elements in the tile, as `int32`.
  trace::Value length;
};

/// The further arguments of the kernel that moves the elements.
struct RadixMove {
  explicit RadixMove(const RadixTuning& tuning);

  /// Unused in the first pass.
  trace::Array positions;
  /// The inclusive scan of the counts along each row.
  trace::Array ends;
  /// Unused in the last pass if positions are the result.
  trace::Array new_keys;
  trace::Array new_positions;
};

RadixTuning tune_radix_groups(RadixTuning tuning, std::int64_t rows, std::int64_t row_length, const ir::Target& target);
/// The two kernels of a pass. The last argument of the first is the counts that it writes.
void trace_count_groups(const RadixTuning& tuning);
void trace_place_groups(const RadixTuning& tuning);

/// The single kernel for a tuning with `holds_rows`. Its arguments are the keys, the result, the total element count, a
/// row's length, the element count of a full tile's rows, and the number of bits in a row's index within the tile.
void trace_radix_rows(const RadixTuning& tuning);

}  // namespace tenure::schedules
