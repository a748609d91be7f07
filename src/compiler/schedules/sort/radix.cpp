#include "compiler/schedules/sort/radix.hpp"

namespace tenure::schedules {

using tracing::Array;
using tracing::Value;

Value RadixTuning::bits_of(Value value, const Value& shift, int bits) const {
  // The key of -0 counts as that of +0, which follows it.
  if (result == ir::SortResult::FloatKeys)
    value = value + convert(value == tracing::constant_bits({key}, highest_bits(key) / 2), key);
  return convert(value >> convert(shift, key), int32) & ((1 << bits) - 1);
}

RadixTile::RadixTile(const RadixTuning& tuning) : tuning(tuning) {
  const Value group = tracing::group_id(int64);
  row = group / tiles;
  number = group - row * tiles;
  row_start = row * row_length;
  first = number * tuning.tile_length();
  length = convert(lesser(row_length - first, tuning.tile_length()), int32);
}

Value RadixTile::count_index(const Value& digit) const {
  return (row * radix_digits + convert(digit, int64)) * tiles + number;
}

Value RadixTile::position_at(const Array& positions, const Value& place, const Value& mask) const {
  const Value is_later_pass = shift > 0;
  return select(is_later_pass, positions.load(index_of(place), mask & is_later_pass),
                convert(first + convert(place, int64), tuning.position));
}

Value RadixTile::keeps_keys() const {
  return tuning.has_positions() ? shift + radix_digit_bits < bit_width(tuning.key) : Value(true);
}

RadixMove::RadixMove(const RadixTuning& tuning)
    : positions(Array::input(tuning.position)),
      ends(Array::input(tuning.position)),
      new_keys(Array::output(tuning.key)),
      new_positions(Array::output(tuning.position)) {}

}  // namespace tenure::schedules
