// A tile that is not full is padded with the largest key, which stays last.
#include <algorithm>

#include "compiler/schedules/reduce/teams.hpp"
#include "compiler/schedules/sort/radix.hpp"
#include "compiler/schedules/sort/tile_sort.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;
using Elements = std::vector<SharedTile::Element>;

/// The dtype of the payload that moves with a key: its position in the row, or with `holds_rows` its index in the tile.
std::optional<DType> tag_dtype(const RadixTuning& tuning) {
  if (tuning.holds_rows) return uint16;
  return tuning.has_positions() ? std::optional(tuning.position) : std::nullopt;
}

SharedTile shared_tile(const RadixTuning& tuning) {
  return {tuning.key, tag_dtype(tuning), tuning.group_size, tuning.per_item};
}

/// Reduces `per_item` until the tile fits in the device's shared memory.
RadixTuning fitted(RadixTuning tuning, const ir::Target& target) {
  constexpr std::int64_t for_sums_bytes = 1024;
  const auto for_digits_bytes = static_cast<std::int64_t>(radix_digits * itemsize(tuning.position));
  const std::int64_t room_bytes = target.shared_bytes - for_sums_bytes - for_digits_bytes;
  while (tuning.per_item > 1 &&
         SharedTile::shared_bytes(tuning.key, tag_dtype(tuning), tuning.group_size, tuning.per_item) > room_bytes) {
    tuning.per_item -= 2;
  }
  return tuning;
}

Value padded_key(const Array& keys, const Value& index, const Value& is_element) {
  const Value key = keys.load(index, is_element);
  return select(is_element, key, tracing::constant_bits({key.dtype()}, highest_bits(key.dtype())));
}

std::vector<Value> key_digits(const RadixTuning& tuning, const Elements& run, const Value& shift) {
  std::vector<Value> digits;
  for (const SharedTile::Element& element : run)
    digits.push_back(tuning.bits_of(element.key, shift, SharedTile::digit_bits));
  return digits;
}

}  // namespace

RadixTuning tune_radix_groups(RadixTuning tuning, std::int64_t rows, std::int64_t row_length,
                              const ir::Target& target) {
  constexpr std::int64_t enough_groups = 512;
  tuning.group_size = default_group_size(target);
  const auto with = [&](int per_item, bool holds_rows) {
    tuning.per_item = per_item;
    tuning.holds_rows = holds_rows;
    return fitted(tuning, target);
  };
  // Small tiles have lower latency, but large ones do less work in total.
  const RadixTuning small = with(5, true);
  if (row_length <= small.tile_length() && rows * row_length <= enough_groups * small.tile_length()) return small;
  const RadixTuning large = with(17, true);
  return row_length <= large.tile_length() ? large : with(tuning.has_positions() ? 17 : 21, false);
}

void trace_count_groups(const RadixTuning& tuning) {
  const RadixTile tile(tuning);
  const Array counts = Array::output(tuning.position);
  // The extra counter takes the padding elements.
  const Array counters = Array::shared(int32, radix_digits + 1);
  const Value item = tracing::item_id(int32);
  std::vector<Value> keys;
  for (int start = 0; start < tuning.tile_length(); start += tuning.group_size)
    keys.push_back(tile.keys.load(tile.index_of(item) + start, item + start < tile.length));

  for (int start = 0; start < radix_digits; start += tuning.group_size) counters.store(item + start, 0);
  counters.store(radix_digits, 0, item == 0);
  tracing::barrier();
  for (int turn = 0; turn < tuning.per_item; ++turn) {
    const Value digit = select(item + turn * tuning.group_size < tile.length, tile.digit_of(keys[turn]), radix_digits);
    counters.atomic(ir::Op::AtomicAdd, digit, tracing::constant(int32, 1));
  }
  tracing::barrier();
  for (int start = 0; start < radix_digits; start += tuning.group_size)
    counts.store(tile.count_index(item + start), convert(counters.load(item + start), tuning.position));
}

/// For each digit, the offset from an index in the sorted tile to the position within the row.
Array find_shifts(const RadixTile& tile, const Array& ends) {
  const RadixTuning& tuning = tile.tuning;
  const Value item = tracing::item_id(int32);
  const Array shifts = Array::shared(tuning.position, radix_digits);
  Value earlier = 0;
  for (int first = 0; first < radix_digits; first += tuning.group_size) {
    const Value digit = item + first;
    const Value has_start = (digit > 0) | (tile.number > 0);
    const Value start = select(has_start, ends.load(tile.count_index(digit) - 1, has_start), 0);
    const GroupSum in_tile(ends.load(tile.count_index(digit)) - start, item, tuning.group_size);
    shifts.store(digit, start - (earlier + in_tile.before));
    earlier = earlier + in_tile.total;
  }
  return shifts;
}

void trace_place_groups(const RadixTuning& tuning) {
  // Left alone, NVIDIA's compiler takes so many registers that only two groups run on a multiprocessor.
  if (!tuning.has_positions() && itemsize(tuning.key) <= 4) tracing::current_kernel().resident_groups = 3;
  const RadixTile tile(tuning);
  const RadixMove move(tuning);
  const SharedTile sorted = shared_tile(tuning);
  sorted.fill([&](const Value& place) {
    const Value is_element = place < tile.length;
    return SharedTile::Element{padded_key(tile.keys, tile.index_of(place), is_element),
                               tuning.has_positions() ? tile.position_at(move.positions, place, is_element) : Value(0)};
  });
  const Array shifts = find_shifts(tile, move.ends);

  // The tile is first sorted by the digit in shared memory, so that the writes to device memory are coalesced.
  tracing::for_range(int32, tile.shift, tile.shift + radix_digit_bits, SharedTile::digit_bits, [&](const Value& shift) {
    sorted.sort_by([&](const Elements& run) { return key_digits(tuning, run, shift); });
  });
  for (const Value& place : sorted.interleaved_places()) {
    const auto [key, position] = sorted.load(place);
    const Value destination =
        tile.row_start + convert(shifts.load(tile.digit_of(key)) + convert(place, tuning.position), int64);
    move.new_keys.store(destination, key, (place < tile.length) & tile.keeps_keys());
    if (tuning.has_positions()) move.new_positions.store(destination, position, place < tile.length);
  }
}

// The index of an element's row within the tile is sorted as extra digits, more significant than the key.
void trace_radix_rows(const RadixTuning& tuning) {
  const Array keys = Array::input(tuning.key);
  const Array result = Array::output(tuning.has_positions() ? tuning.position : tuning.key);
  const Value size = tracing::scalar_argument(int64);
  const Value row_length = tracing::scalar_argument(uint32);
  const Value full_length = tracing::scalar_argument(int64);
  const Value row_bits = tracing::scalar_argument(int32);
  const Value first = tracing::group_id(int64) * full_length;
  const Value length = convert(lesser(size - first, full_length), int32);

  const SharedTile sorted = shared_tile(tuning);
  sorted.fill([&](const Value& place) {
    // Padding elements count as part of the last row, so that they sort last.
    return SharedTile::Element{padded_key(keys, first + convert(place, int64), place < length),
                               convert(lesser(place, length - 1), uint16)};
  });
  const int key_bits = bit_width(tuning.key);
  tracing::for_range(int32, 0, row_bits + key_bits, SharedTile::digit_bits, [&](const Value& shift) {
    sorted.sort_by([&](const Elements& run) {
      const std::vector<Value> of_keys = key_digits(tuning, run, shift & (key_bits - 1));
      const std::vector<tracing::Variable> digits(of_keys.begin(), of_keys.end());
      tracing::if_then(shift >= key_bits, [&] {
        for (std::size_t turn = 0; turn < run.size(); ++turn) {
          const Value row = convert(convert(run[turn].tag, uint32) / row_length, int32);
          digits[turn].set((row >> (shift - key_bits)) & ((1 << SharedTile::digit_bits) - 1));
        }
      });
      std::vector<Value> chosen(digits.size());
      std::ranges::transform(digits, chosen.begin(), &tracing::Variable::get);
      return chosen;
    });
  });
  for (const Value& place : sorted.interleaved_places()) {
    const auto [key, source] = sorted.load(place);
    result.store(first + convert(place, int64),
                 tuning.has_positions() ? convert(convert(source, uint32) % row_length, tuning.position) : key,
                 place < length);
  }
}

}  // namespace tenure::schedules
