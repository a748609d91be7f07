#pragma once

#include "compiler/ir/graph.hpp"
#include "compiler/trace/trace.hpp"

// The kernels of a radix sort. In those of a pass, a group takes one tile of one row.

namespace tenure::kernels {

inline constexpr int radix_digit_bits = 8;
inline constexpr int radix_digits = 1 << radix_digit_bits;

/// All that is compiled into the kernels.
struct RadixTuning {
  DType key = uint32;
  ir::SortResult result = ir::SortResult::Positions;
  /// Of the counts too.
  DType position = int32;
  int group_size = 1;
  int per_item = 1;
  /// Whether a tile takes whole rows, so that one kernel makes all the passes.
  bool holds_rows = false;

  bool has_positions() const { return result == ir::SortResult::Positions; }
  int tile_length() const { return group_size * per_item; }
  /// So many bits of a key from `shift` on, as `int32`.
  dsl::Value bits_of(dsl::Value value, const dsl::Value& shift, int bits) const;
};

/// The group's tile in a pass. It declares the arguments that both kernels start with: the keys, the row's length, its
/// tiles, and the digit's lowest bit.
struct RadixTile {
  explicit RadixTile(const RadixTuning& tuning);

  dsl::Value digit_of(const dsl::Value& key) const { return tuning.bits_of(key, shift, radix_digit_bits); }
  /// Of a place in the tile, within the whole array.
  dsl::Value index_of(const dsl::Value& place) const { return row_start + first + convert(place, int64); }
  /// The place of this tile's count of a digit among all counts, which are ordered by row, digit and tile.
  dsl::Value count_index(const dsl::Value& digit) const;
  /// Where in its row an element of the tile was before the first pass.
  dsl::Value position_at(const dsl::Array& positions, const dsl::Value& place, const dsl::Value& mask) const;
  /// Whether the pass must write the keys.
  dsl::Value keeps_keys() const;

  const RadixTuning& tuning;
  dsl::Array keys = dsl::Array::input(tuning.key);
  dsl::Value row_length = dsl::scalar_argument(int64);
  dsl::Value tiles = dsl::scalar_argument(int64);
  dsl::Value shift = dsl::scalar_argument(int32);
  dsl::Value row;
  /// Within the row.
  dsl::Value number;
  dsl::Value row_start;
  /// The tile's first position within its row.
  dsl::Value first;
  /// As `int32`.
  dsl::Value length;
};

/// The further arguments of the kernel that moves the elements.
struct RadixMove {
  explicit RadixMove(const RadixTuning& tuning);

  /// Unused in the first pass.
  dsl::Array positions;
  /// The counts' running sums along each row; the loops do without them if it has one tile.
  dsl::Array ends;
  /// Unused in the last pass if positions are the result.
  dsl::Array new_keys;
  dsl::Array new_positions;
};

struct RadixKernels {
  RadixTuning (*tune)(RadixTuning start, std::int64_t rows, std::int64_t row_length, const ir::Target& target);
  /// Its last argument is the counts that it writes.
  void (*trace_count)(const RadixTuning& tuning);
  void (*trace_place)(const RadixTuning& tuning);
};

/// A counting sort in the cache.
extern const RadixKernels radix_loops;
extern const RadixKernels radix_groups;

/// For a tuning that holds rows. The arguments are the keys, the result, the elements in all, a row's length, the
/// elements of a tile's rows, and the bits that number those rows.
void trace_radix_rows(const RadixTuning& tuning);

}  // namespace tenure::kernels
