#include "compiler/schedules/sort/radix.hpp"

namespace tenure::schedules {
namespace {

using trace::Array;
using trace::Value;

RadixTuning tune_radix_loops(RadixTuning tuning, std::int64_t /*rows*/, std::int64_t /*row_length*/,
                             const ir::Target& /*target*/) {
  tuning.per_item = 1 << 14;
  return tuning;
}

/// For each digit, a count or a place within the tile.
class DigitCounters {
 public:
  DigitCounters() {
    trace::for_range(int32, 0, radix_digits, 1, [&](const Value& digit) { counters_.store(digit, 0); });
  }

  Value get(const Value& digit) const { return convert(counters_.load(digit), int32); }

  /// Increments a counter, and returns its old value.
  Value raise(const Value& digit) const {
    const Value before = counters_.load(digit);
    counters_.store(digit, before + 1);
    return convert(before, int32);
  }

  /// An exclusive scan: replaces each counter by the sum of those of lower digits.
  void scan() const {
    const trace::Variable sum(trace::constant(uint16, 0));
    trace::for_range(int32, 0, radix_digits, 1, [&](const Value& digit) {
      const Value before = sum.get();
      sum.set(before + counters_.load(digit));
      counters_.store(digit, before);
    });
  }

 private:
  Array counters_ = Array::shared(uint16, radix_digits);
};

void trace_count_loops(const RadixTuning& tuning) {
  const RadixTile tile(tuning);
  const Array counts = Array::output(tuning.position);
  const DigitCounters counters;
  trace::for_range(int32, 0, tile.length, 1,
                   [&](const Value& place) { counters.raise(tile.digit_of(tile.keys.load(tile.index_of(place)))); });
  trace::for_range(int32, 0, radix_digits, 1, [&](const Value& digit) {
    counts.store(tile.count_index(digit), convert(counters.get(digit), tuning.position));
  });
}

void trace_place_loops(const RadixTuning& tuning) {
  const RadixTile tile(tuning);
  const RadixMove move(tuning);
  const DigitCounters counters;
  const Array sources = Array::shared(uint16, tuning.tile_length());
  const Array shifts = Array::shared(int64, radix_digits);
  const auto key_at = [&](const Value& place) { return tile.keys.load(tile.index_of(place)); };

  // The tile is first sorted by the digit, so that it is written to memory in contiguous runs.
  trace::for_range(int32, 0, tile.length, 1, [&](const Value& place) { counters.raise(tile.digit_of(key_at(place))); });
  counters.scan();
  trace::for_range(int32, 0, tile.length, 1, [&](const Value& place) {
    sources.store(counters.raise(tile.digit_of(key_at(place))), convert(place, uint16));
  });

  // Each counter is now the end of its digit's run in the tile, which must map to that run's end in the row.
  trace::for_range(int32, 0, radix_digits, 1, [&](const Value& digit) {
    const Value has_ends = tile.tiles > 1;
    const Value end = convert(move.ends.load(tile.count_index(digit), has_ends), int64);
    shifts.store(digit, tile.row_start + select(has_ends, end - convert(counters.get(digit), int64), 0));
  });

  trace::for_range(int32, 0, tile.length, 1, [&](const Value& place) {
    const Value source = convert(sources.load(place), int32);
    const Value key = key_at(source);
    const Value destination = shifts.load(tile.digit_of(key)) + convert(place, int64);
    move.new_keys.store(destination, key, tile.keeps_keys());
    if (tuning.has_positions()) move.new_positions.store(destination, tile.position_at(move.positions, source, true));
  });
}

}  // namespace

const RadixKernels radix_loops = {tune_radix_loops, trace_count_loops, trace_place_loops};

}  // namespace tenure::schedules
