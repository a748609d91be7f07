#include "compiler/schedules/sort/bucket_sort.hpp"

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/sort/segment_sort.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;
using tracing::Variable;

/// A longer row is dealt into buckets. What a selection leaves depends on that, so only the length may decide it.
constexpr std::int64_t max_undealt_row = max_cached_segment;
/// A counting sort has at most this many buckets: the copies of its counters then fill the first-level cache.
constexpr std::int64_t max_counted_buckets = 2048;
/// Any other sort aims at buckets of this many keys, within these bounds on their number. From 10^5 to 10^7 `float64`,
/// other sizes and bounds within a factor of four are no faster.
constexpr std::int64_t bucket_keys = 4096;
constexpr std::int64_t min_buckets = 16;
constexpr std::int64_t max_buckets = 1024;
constexpr std::int64_t samples_per_bucket = 16;
/// A table gives the bucket for each of at most this many equal cells of the keys' span. That is 16 cells for each
/// power of two among `float64` of both signs. With an eighth of them, 10^6 normal values take a quarter longer.
constexpr std::int64_t max_table_cells = 1 << 16;
/// Neighbouring keys go to different copies of the counters, so that equal keys do not wait for each other. Sorting two
/// distinct values then takes 0.8 ns a key in place of 1.4.
constexpr int counter_copies = 4;
/// The cells of this many keys are computed in vectors, and then used one by one. 64 and 1024 do as well.
constexpr std::int64_t strip_keys = 256;
/// A tile is a task, and cannot be interrupted.
constexpr std::int64_t max_tile_keys = 1 << 20;
/// The distance between two rows or tiles in an array that has an entry for each bucket.
constexpr std::int64_t bucket_stride = max_counted_buckets + 16;

/// What is compiled into the kernels.
struct BucketTuning {
  DType key;
  DType position;
  bool has_positions;
  bool has_ranks;
};

/// How the keys of a row map to buckets. Cell `c` holds the keys whose distance from `low`, shifted down, is `c`. The
/// first and last cells also hold all keys beyond them.
struct BucketMap {
  static constexpr int words = 5;

  static BucketMap load(const Array& maps, const Value& row, DType key) {
    const auto word = [&](int at) { return maps.load(row * words + at); };
    return {convert(word(0), key), convert(word(1), key), word(2), word(3), word(4) != 0};
  }

  void store(const Array& maps, const Value& row) const {
    int at = 0;
    for (const Value& word : {low, high, shift, buckets, is_counted})
      maps.store(row * words + at++, convert(word, int64));
  }

  Value cell_of(const Value& key) const {
    const Value distance = key_distance(lesser(greater(key, low), high), low);
    return convert(distance >> convert(shift, distance.dtype()), int32);
  }

  /// Whether the row is in order once it is dealt: each bucket has only one key. `starts` is from
  /// `trace_bucket_starts`.
  Value settles(const Array& starts, const Value& row) const {
    const DType key = low.dtype();
    const auto is_empty = [&](const Value& bucket) {
      return starts.load(row * bucket_stride + bucket) == starts.load(row * bucket_stride + bucket + 1);
    };
    return is_counted & (is_empty(0) | (low == tracing::constant_bits({key}, lowest_bits(key)))) &
           (is_empty(buckets - 1) | (high == tracing::constant_bits({key}, highest_bits(key))));
  }

  Value low;
  Value high;
  Value shift;
  Value buckets;
  /// Whether each cell is one key and one bucket.
  Value is_counted;
};

/// The map for a counting sort, with room for the keys that a sample from `low` to `high` is likely to have missed.
BucketMap counting_map(const Value& low, const Value& high) {
  constexpr int least_room = 8;
  const DType key = low.dtype();
  const Value span = convert(key_distance(high, low), uint64);
  const Value room = lesser(span / 2 + least_room, (max_counted_buckets - 1 - span) / 2);
  const auto within = [&](const Value& distance) { return convert(lesser(convert(distance, uint64), room), key); };
  const Value first = low - within(key_distance(low, tracing::constant_bits({key}, lowest_bits(key))));
  const Value last = high + within(key_distance(tracing::constant_bits({key}, highest_bits(key)), high));
  return {first, last, tracing::constant(int64, 0), convert(key_distance(last, first), int64) + 1,
          tracing::constant(bool_, 1)};
}

// A task takes a sample of one row, and writes the row's map and table.
void trace_bucket_map(const BucketTuning& tuning) {
  const Array keys = Array::input(tuning.key);
  const Value length = tracing::scalar_argument(int64);
  const Value buckets = tracing::scalar_argument(int64);
  const Value table_cells = tracing::scalar_argument(int64);
  const Array maps = Array::output(int64);
  const Array tables = Array::output(uint16);
  const Value row = tracing::group_id(int64);
  const Value table = row * table_cells;

  const Array sample = Array::shared(tuning.key, max_buckets * samples_per_bucket);
  const Value samples = buckets * samples_per_bucket;
  const Value stride = length / samples;
  const Variable low(tracing::constant_bits({tuning.key}, highest_bits(tuning.key)));
  const Variable high(tracing::constant_bits({tuning.key}, lowest_bits(tuning.key)));
  tracing::for_range(int64, 0, samples, 1, [&](const Value& at) {
    // Multiples of the golden ratio give uneven steps, which no period in the keys can follow.
    const Value key = keys.load(row * length + at * stride + (((at * 40503) & 0xffff) * stride >> 16));
    sample.store(at, key);
    low.set(lesser(low.get(), key));
    high.set(greater(high.get(), key));
  });

  const auto count_keys = [&] {
    const BucketMap map = counting_map(low.get(), high.get());
    map.store(maps, row);
    tracing::for_range(int64, 0, map.buckets, 1,
                       [&](const Value& cell) { tables.store(table + cell, convert(cell, uint16)); });
  };
  const Value span = convert(key_distance(high.get(), low.get()), uint64);
  tracing::if_then(span < max_counted_buckets, count_keys, [&] {
    const Value shift = greater(traced_bit_width(span) - traced_bit_width(table_cells - 1), 0);
    const BucketMap map{low.get(), high.get(), shift, buckets, tracing::constant(bool_, 0)};
    map.store(maps, row);
    const Value cells = convert(map.cell_of(map.high), int64) + 1;
    tracing::for_range(int64, 0, cells, 1, [&](const Value& cell) { tables.store(table + cell, 0); });
    tracing::for_range(int64, 0, samples, 1, [&](const Value& at) {
      const Value entry = table + convert(map.cell_of(sample.load(at)), int64);
      tables.store(entry, tables.load(entry) + 1);
    });
    // A cell goes to the bucket of its middle sample, so a crowded cell has a bucket to itself.
    const Variable before(tracing::constant(uint16, 0));
    tracing::for_range(int64, 0, cells, 1, [&](const Value& cell) {
      const Value count = tables.load(table + cell);
      tables.store(table + cell, (before.get() + count / 2) / samples_per_bucket);
      before.set(before.get() + count);
    });
  });
}

/// The part of a row that a task counts or deals. The members declare the arguments that both kernels start with.
struct BucketTile {
  explicit BucketTile(const BucketTuning& tuning) : tuning(tuning) {}

  /// The body gets a batch of keys: their positions in their row, and their buckets.
  void for_each_key(const std::function<void(const std::vector<Value>&, const std::vector<Value>&)>& body) const {
    const int lanes = std::max(sort_lanes_for(tuning.key), sort_lanes_for(int32));
    const Array cells = Array::shared(int32, strip_keys);
    tracing::for_range(int64, first, end, strip_keys, [&](const Value& strip) {
      const Value count = lesser(end - strip, strip_keys);
      for_each_sort_vector(0, count, lanes, [&](const Value& at, const Value& mask) {
        keys.prefetch(row_start + strip + at + strip_keys);
        cells.store(at, map.cell_of(keys.load_run(row_start + strip + at, lanes, mask)));
      });
      const auto bucket_at = [&](const Value& at) {
        return convert(tables.load(row * table_cells + convert(cells.load(at), int64)), int64);
      };
      for_each_batch(0, count, [&](const std::vector<Value>& batch) {
        const std::vector<Value> buckets = map_batch(batch, bucket_at);
        body(map_batch(batch, [&](const Value& at) { return strip + at; }), buckets);
      });
    });
  }

  const BucketTuning& tuning;
  Array keys = Array::input(tuning.key);
  Value length = tracing::scalar_argument(int64);
  Value tiles = tracing::scalar_argument(int64);
  Value tile_length = tracing::scalar_argument(int64);
  Value table_cells = tracing::scalar_argument(int64);
  Array maps = Array::input(int64);
  Array tables = Array::input(uint16);
  Value number = tracing::group_id(int64);
  Value row = number / tiles;
  Value row_start = row * length;
  Value first = (number - row * tiles) * tile_length;
  Value end = lesser(first + tile_length, length);
  BucketMap map = BucketMap::load(maps, row, tuning.key);
};

void trace_bucket_counts(const BucketTuning& tuning) {
  const BucketTile tile(tuning);
  const Array counts = Array::output(tuning.position);
  const Array counters = Array::shared(tuning.position, counter_copies * bucket_stride);
  const int lanes = sort_lanes_for(tuning.position);
  const Value zeros = Value(0).as({tuning.position, lanes});
  tracing::for_range(int64, 0, tile.map.buckets, lanes, [&](const Value& bucket) {
    for (int copy = 0; copy < counter_copies; ++copy) counters.store(bucket + copy * bucket_stride, zeros);
  });
  tile.for_each_key([&](const std::vector<Value>& /*positions*/, const std::vector<Value>& buckets) {
    int turn = 0;
    for (const Value& bucket : buckets) {
      const Value counter = bucket + turn++ % counter_copies * bucket_stride;
      counters.store(counter, counters.load(counter) + 1);
    }
  });
  tracing::for_range(int64, 0, tile.map.buckets, lanes, [&](const Value& bucket) {
    Value total = zeros;
    for (int copy = 0; copy < counter_copies; ++copy)
      total = total + counters.load_run(bucket + copy * bucket_stride, lanes);
    counts.store(tile.number * bucket_stride + bucket, total);
  });
}

// A task takes the counts of one row. It writes where each bucket starts in the row, followed by the row's length, and
// where each tile's keys start in each bucket.
void trace_bucket_starts(const BucketTuning& tuning) {
  const Array counts = Array::input(tuning.position);
  const Value tiles = tracing::scalar_argument(int64);
  const Array maps = Array::input(int64);
  const Array starts = Array::output(tuning.position);
  const Array tile_starts = Array::output(tuning.position);
  const Value row = tracing::group_id(int64);
  const Value buckets = BucketMap::load(maps, row, tuning.key).buckets;
  const int lanes = sort_lanes_for(tuning.position);
  tracing::for_range(int64, 0, buckets, lanes, [&](const Value& bucket) {
    const Variable total(Value(0).as({tuning.position, lanes}));
    tracing::for_range(int64, row * tiles, (row + 1) * tiles, 1, [&](const Value& tile) {
      tile_starts.store(tile * bucket_stride + bucket, total.get());
      total.set(total.get() + counts.load_run(tile * bucket_stride + bucket, lanes));
    });
    starts.store(row * bucket_stride + bucket, total.get());
  });
  const Variable before(tracing::constant(tuning.position, 0));
  tracing::for_range(int64, row * bucket_stride, row * bucket_stride + buckets, 1, [&](const Value& at) {
    const Value total = starts.load(at);
    starts.store(at, before.get());
    before.set(before.get() + total);
  });
  starts.store(row * bucket_stride + buckets, before.get());
}

SortColumns output_columns(const BucketTuning& tuning) {
  const Array keys = Array::output(tuning.key);
  return {keys, tuning.has_positions ? std::optional(Array::output(tuning.position)) : std::nullopt};
}

void trace_bucket_deal(const BucketTuning& tuning) {
  const BucketTile tile(tuning);
  const Array starts = Array::input(tuning.position);
  const Array tile_starts = Array::input(tuning.position);
  const SortColumns dealt = output_columns(tuning);
  const auto start_of = [&](const Value& bucket) {
    return convert(starts.load(tile.row * bucket_stride + bucket), int64);
  };

  const Array next = Array::shared(int64, max_counted_buckets);
  const auto deal = [&](bool moves_keys) {
    tracing::for_range(int64, 0, tile.map.buckets, 1, [&](const Value& bucket) {
      next.store(bucket, tile.row_start + start_of(bucket) +
                             convert(tile_starts.load(tile.number * bucket_stride + bucket), int64));
    });
    tile.for_each_key([&](const std::vector<Value>& positions, const std::vector<Value>& buckets) {
      const std::vector<Value> places = map_batch(buckets, [&](const Value& bucket) {
        const Value place = next.load(bucket);
        next.store(bucket, place + 1);
        return place;
      });
      for (std::size_t at = 0; at < places.size(); ++at) {
        // The processor follows only a few streams by itself.
        const auto write = [&](const Array& array, const Value& value) {
          array.prefetch(places[at] + tracing::current_target().cache_line_elements(value.dtype()));
          array.store(places[at], value);
        };
        if (moves_keys) write(dealt.keys, tile.keys.load(tile.row_start + positions[at]));
        if (dealt.positions) write(*dealt.positions, convert(positions[at], tuning.position));
      }
    });
  };
  // The counts alone give the sorted keys, so the task writes those that belong where its tile is.
  const auto fill = [&] {
    const int lanes = sort_lanes_for(tuning.key);
    tracing::for_range(int64, 0, tile.map.buckets, 1, [&](const Value& bucket) {
      const Value keys = (tile.map.low + convert(bucket, tuning.key)).as({tuning.key, lanes});
      const Value begin = greater(start_of(bucket), tile.first);
      const Value end = greater(lesser(start_of(bucket + 1), tile.end), begin);
      for_each_sort_vector(tile.row_start + begin, tile.row_start + end, lanes,
                           [&](const Value& at, const Value& mask) { dealt.keys.store(at, keys, mask); });
    });
  };
  tracing::if_then(
      tile.map.settles(starts, tile.row), [&] { tuning.has_positions ? deal(false) : fill(); }, [&] { deal(true); });
}

/// The arguments that both kernels with a segment sort start with.
struct SegmentArguments {
  explicit SegmentArguments(const BucketTuning& tuning) : tuning(tuning) {}

  SegmentSort for_row(const Value& row) const {
    SegmentSort sort{tuning.key, tuning.position, data, spare, std::nullopt};
    if (ranks) sort.wanted = {*ranks, row * rank_stride, rank_count, row * length};
    return sort;
  }

  const BucketTuning& tuning;
  SortColumns data = output_columns(tuning);
  SortColumns spare = output_columns(tuning);
  std::optional<Array> ranks = tuning.has_ranks ? std::optional(Array::input(int64)) : std::nullopt;
  Value rank_count = tracing::scalar_argument(int64);
  Value rank_stride = tracing::scalar_argument(int64);
  Value length = tracing::scalar_argument(int64);
};

void trace_dealt_buckets(const BucketTuning& tuning) {
  const SegmentArguments given(tuning);
  const Value buckets = tracing::scalar_argument(int64);
  const Array maps = Array::input(int64);
  const Array starts = Array::input(tuning.position);
  const Value row = tracing::group_id(int64) / buckets;
  const Value number = tracing::group_id(int64) - row * buckets;
  const BucketMap map = BucketMap::load(maps, row, tuning.key);
  // In a counting sort, only the first and the last bucket can have several keys.
  tracing::if_then(~map.is_counted | ((number < 2) & ~map.settles(starts, row)), [&] {
    const Value bucket = row * bucket_stride + select(map.is_counted, number * (map.buckets - 1), number);
    const auto place = [&](const Value& at) { return row * given.length + convert(starts.load(at), int64); };
    sort_segment(given.for_row(row), place(bucket), place(bucket + 1));
  });
}

void trace_undealt_rows(const BucketTuning& tuning) {
  const SegmentArguments given(tuning);
  const Array keys = Array::input(tuning.key);
  const Value rows = tracing::scalar_argument(int64);
  const Value rows_per_task = tracing::scalar_argument(int64);
  const int lanes = sort_lanes_for(tuning.key);
  const Value first = tracing::group_id(int64) * rows_per_task;
  tracing::for_range(int64, first, lesser(first + rows_per_task, rows), 1, [&](const Value& row) {
    const Value start = row * given.length;
    for_each_sort_vector(0, given.length, lanes, [&](const Value& at, const Value& mask) {
      given.data.keys.store(start + at, keys.load_run(start + at, lanes, mask), mask);
      if (!tuning.has_positions) return;
      given.data.positions->store(start + at,
                                  tracing::lane_ids({tuning.position, lanes}) + convert(at, tuning.position), mask);
    });
    sort_segment(given.for_row(row), start, start + given.length);
  });
}

class BucketPlanner {
 public:
  BucketPlanner(const SortTask& task, const ir::Target& target, const NewSlot& new_slot)
      : task_(task), target_(target), new_slot_(new_slot) {}

  std::vector<Call> run() && {
    data_ = {task_.result_slot};
    if (tuning_.has_positions) data_.insert(data_.begin(), new_slot_(task_.key, size()));
    task_.length <= max_undealt_row ? sort_undealt() : sort_dealt();
    return std::move(calls_);
  }

 private:
  std::int64_t size() const { return task_.rows * task_.length; }

  void begin_call(std::string_view name, void (*trace)(const BucketTuning&), std::int64_t group_count) {
    KeyBuilder key;
    key.add(name, tuning_.key, tuning_.position, tuning_.has_positions, tuning_.has_ranks);
    calls_.push_back(
        {key.hash(),
         [trace, tuning = tuning_](const ir::Target& target) {
           return lowering::lower(tracing::build_kernel(target, {}, [&] { trace(tuning); }), target);
         },
         [name, task = task_] { return formatted("{} over {}, rows of {}", name, task.rows, task.length); },
         group_count});
  }

  // These three add arguments to the latest call.

  void pass(std::initializer_list<std::int64_t> numbers) {
    for (const std::int64_t value : numbers) calls_.back().arguments.push_back(number(value));
  }

  void read(const std::vector<std::size_t>& slots) {
    for (const std::size_t slot : slots) {
      calls_.back().arguments.push_back(address(slot));
      calls_.back().reads.push_back(slot);
    }
  }

  void write(const std::vector<std::size_t>& slots) {
    for (const std::size_t slot : slots) {
      calls_.back().arguments.push_back(address(slot));
      calls_.back().writes.push_back(slot);
    }
  }

  void pass_segment_arguments(std::int64_t spare_size) {
    write(data_);
    write({new_slot_(task_.key, spare_size)});
    if (tuning_.has_positions) write({new_slot_(tuning_.position, spare_size)});
    const SortRanks ranks = task_.ranks.value_or(SortRanks{});
    if (task_.ranks) read({ranks.slot});
    pass({ranks.count, ranks.differ_by_row ? ranks.count : 0, task_.length});
  }

  void sort_undealt() {
    const std::int64_t rows_per_task = ceil_div(task_elements, task_.length);
    begin_call("sort rows", trace_undealt_rows, ceil_div(task_.rows, rows_per_task));
    pass_segment_arguments(1);
    read({task_.keys_slot});
    pass({task_.rows, rows_per_task});
  }

  void sort_dealt() {
    const std::int64_t length = task_.length;
    const std::int64_t buckets = std::clamp(length / bucket_keys, min_buckets, max_buckets);
    const auto table_cells =
        std::clamp(static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(length / 8))),
                   max_counted_buckets, max_table_cells);
    // Dealing is stable, so the tiles do not affect the result.
    const std::int64_t tile_length = std::clamp(ceil_div(size(), 4 * target_.workers), task_elements, max_tile_keys);
    const std::int64_t tiles = ceil_div(length, tile_length);
    const std::size_t maps = new_slot_(int64, task_.rows * BucketMap::words);
    const std::size_t tables = new_slot_(uint16, task_.rows * table_cells);
    const std::size_t counts = new_slot_(tuning_.position, task_.rows * tiles * bucket_stride);
    const std::size_t tile_starts = new_slot_(tuning_.position, task_.rows * tiles * bucket_stride);
    const std::size_t starts = new_slot_(tuning_.position, task_.rows * bucket_stride);
    const auto begin_tile_call = [&](std::string_view name, void (*trace)(const BucketTuning&)) {
      begin_call(name, trace, task_.rows * tiles);
      read({task_.keys_slot});
      pass({length, tiles, tile_length, table_cells});
      read({maps, tables});
    };

    begin_call("sort sample", trace_bucket_map, task_.rows);
    read({task_.keys_slot});
    pass({length, buckets, table_cells});
    write({maps, tables});

    begin_tile_call("sort count", trace_bucket_counts);
    write({counts});

    begin_call("sort starts", trace_bucket_starts, task_.rows);
    read({counts});
    pass({tiles});
    read({maps});
    write({starts, tile_starts});

    begin_tile_call("sort deal", trace_bucket_deal);
    read({starts, tile_starts});
    write(data_);

    begin_call("sort buckets", trace_dealt_buckets, task_.rows * buckets);
    calls_.back().reads = data_;
    pass_segment_arguments(size());
    pass({buckets});
    read({maps, starts});
  }

  const SortTask& task_;
  const ir::Target& target_;
  const NewSlot& new_slot_;
  BucketTuning tuning_{task_.key, ir::position_dtype(task_.length), task_.result == ir::SortResult::Positions,
                       task_.ranks.has_value()};
  /// The slots that are sorted in place: the keys, and perhaps the positions. The last is the result's.
  std::vector<std::size_t> data_;
  std::vector<Call> calls_;
};

}  // namespace

std::vector<Call> plan_bucket_sort(const SortTask& task, const ir::Target& target, const NewSlot& new_slot) {
  return BucketPlanner(task, target, new_slot).run();
}

}  // namespace tenure::schedules
