#include "compiler/schedules/sort/segment_sort.hpp"

#include <algorithm>

#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;
using tracing::Variable;

// The times are for one key, in rows of 5000 `float64`, on one core with AVX2.

/// The most keys in a cell that is finished by comparing neighbours: 9 ns, and 11 with twice as many. No vector may be
/// longer.
constexpr int max_finished_cell = 16;
/// A segment that is not to be finished is cut into cells of about 2^11 keys, by a digit of 5 to 10 bits. Cells of a
/// quarter or four times the size do as well.
constexpr int sorting_cell_bits = 11;
constexpr int min_coarse_digit_bits = 5;
constexpr int max_coarse_digit_bits = 10;
/// A selection goes on in only a few cells, so those are smaller: 4.8 ns, and 5.5 with 32 keys in a cell.
constexpr int selection_cell_bits = 3;
/// It sorts a segment that is this short. With 32 it takes 7% longer, and with 2048 a fifth longer.
constexpr std::int64_t max_sorted_selection = 128;
/// The vectors that are compared with their neighbours in one loop, which hides the cost of leaving that loop.
constexpr int neighbour_vectors = 4;
/// Room on both sides of the keys in scratch memory, for the comparisons that reach beyond them.
constexpr int cached_margin = max_finished_cell + 16 * neighbour_vectors;

/// Each coarse digit leaves its cells on the stack, and the finishing digits of a cached segment leave disjoint parts
/// of it.
constexpr std::int64_t max_open_segments =
    ((64 / max_coarse_digit_bits + 1) << max_coarse_digit_bits) + max_cached_segment / max_finished_cell;

DType signed_key_dtype(DType key) {
  return itemsize(key) == 1 ? int8 : itemsize(key) == 2 ? int16 : itemsize(key) == 4 ? int32 : int64;
}

/// Converts between signed and unsigned keys, and keeps their order.
Value with_same_order(const Value& key, DType dtype) {
  if (key.dtype() == dtype) return key;
  return convert(key, dtype) ^ tracing::constant_bits({dtype}, Bits{1} << (bit_width(dtype) - 1));
}

Value fold_key_lanes(Value vector, Value (*combine)(const Value&, const Value&)) {
  for (int distance = vector.lanes() / 2; distance > 0; distance /= 2)
    vector = combine(vector, lanes_xor(vector, distance));
  return extract(vector, 0);
}

class SegmentSorter {
 public:
  explicit SegmentSorter(const SegmentSort& sort) : sort_(sort) {}

  void run(const Value& begin, const Value& end) {
    ends_.store(0, 0);
    tracing::for_range(int64, 0, max_finished_cell, 1, [&](const Value& at) {
      cached_.keys.store(at, tracing::constant_bits({compared_}, lowest_bits(compared_)));
    });
    push(begin, end);
    tracing::while_loop([&] { return open_count_.get() > 0; },
                        [&] {
                          open_count_.set(open_count_.get() - 1);
                          begin_ = open_.load(2 * open_count_.get());
                          length_ = open_.load(2 * open_count_.get() + 1) - begin_;
                          find_span();
                          tracing::if_then(low_ < high_, [&] { split_segment(); });
                        });
  }

 private:
  void push(const Value& begin, const Value& end) const {
    const Value is_wanted = sort_.wanted ? sort_.wanted->are_within(begin, end) : Value(true);
    tracing::if_then((end - begin > 1) & is_wanted, [&] {
      open_.store(2 * open_count_.get(), begin);
      open_.store(2 * open_count_.get() + 1, end);
      open_count_.set(open_count_.get() + 1);
    });
  }

  void find_span() {
    const int lanes = 2 * key_lanes_;
    const Value first = with_same_order(sort_.data.keys.load(begin_), compared_).as({compared_, lanes});
    const Variable low(first);
    const Variable high(first);
    for_each_sort_vector(begin_, begin_ + length_, lanes, [&](const Value& at, const Value& mask) {
      const Value keys = select(mask, with_same_order(sort_.data.keys.load_run(at, lanes, mask), compared_), first);
      low.set(lesser(low.get(), keys));
      high.set(greater(high.get(), keys));
    });
    low_ = with_same_order(fold_key_lanes(low.get(), tracing::lesser), sort_.key);
    high_ = with_same_order(fold_key_lanes(high.get(), tracing::greater), sort_.key);
  }

  /// The index in `ends_`.
  Value counter_of(const Value& key) const {
    return convert(convert(key_distance(key, low_), uint64) >> shift_, int64) + 1;
  }

  void split_segment() {
    const Value is_cached = length_ <= max_cached_segment;
    // A finishing digit gives about one cell for each key, so that nearly all cells can be finished.
    const Value finishes = sort_.wanted ? length_ <= max_sorted_selection : is_cached;
    const Value length_bits = traced_bit_width(length_);
    const int cell_bits = sort_.wanted ? selection_cell_bits : sorting_cell_bits;
    const Value coarse_bits = lesser(greater(length_bits - cell_bits, min_coarse_digit_bits), max_coarse_digit_bits);
    const Value digit_bits = select(finishes, length_bits, coarse_bits);
    shift_ = convert(greater(traced_bit_width(key_distance(high_, low_)) - digit_bits, 0), uint64);
    cells_ = counter_of(high_);
    const Value max_finished = select(finishes, tracing::constant(sort_.position, max_finished_cell), 1);
    count_cells(max_finished);

    // Without a shift, the keys of a cell are equal.
    const Value reach = select(shift_ == 0, 0, convert(largest_finished_, int64) - 1);
    const auto move_through = [&](const SortColumns& buffer, const Value& start, DType dtype) {
      distribute(buffer, start, dtype);
      tracing::if_then(reach <= 0, [&] { copy_back(buffer, start); });
    };
    tracing::if_then(
        is_cached, [&] { move_through(cached_, tracing::constant(int64, max_finished_cell), compared_); },
        [&] { move_through(sort_.spare, begin_, sort_.key); });
    tracing::if_then(reach > 0, [&] { compare_neighbours(reach); });
    tracing::if_then((shift_ != 0) & (largest_ > max_finished), [&] { push_cells(max_finished, reach > 0); });
    tracing::if_then(reach > 0, [&] { place_keys(); });
  }

  /// Raises the counters of the keys at some indices, and gives their old values.
  std::vector<Value> take_places(const std::vector<Value>& batch) const {
    const auto counter_at = [&](const Value& at) { return counter_of(sort_.data.keys.load(at)); };
    return map_batch(map_batch(batch, counter_at), [&](const Value& counter) {
      const Value place = ends_.load(counter);
      ends_.store(counter, place + 1);
      return convert(convert(place, unsigned_like(sort_.position)), int64);
    });
  }

  /// Leaves each cell's start in its counter.
  void count_cells(const Value& max_finished) {
    const Value zeros = Value(0).as({sort_.position, count_lanes_});
    tracing::for_range(int64, 1, cells_ + 1, count_lanes_, [&](const Value& at) { ends_.store(at, zeros); });
    for_each_batch(begin_, begin_ + length_, [&](const std::vector<Value>& batch) { take_places(batch); });
    const Variable before(zeros);
    const Variable largest(zeros);
    const Variable largest_finished(zeros);
    tracing::for_range(int64, 1, cells_ + 1, count_lanes_, [&](const Value& at) {
      const Value counts = ends_.load_run(at, count_lanes_);
      largest.set(greater(largest.get(), counts));
      largest_finished.set(greater(largest_finished.get(), select(counts > max_finished, zeros, counts)));
      Value sums = counts;
      for (int distance = 1; distance < count_lanes_; distance *= 2)
        sums = sums + select(tracing::lane_ids({int32, count_lanes_}) >= distance, lanes_up(sums, distance), zeros);
      ends_.store(at, before.get() + sums - counts);
      before.set(before.get() + extract(sums, count_lanes_ - 1));
    });
    largest_ = fold_key_lanes(largest.get(), tracing::greater);
    largest_finished_ = fold_key_lanes(largest_finished.get(), tracing::greater);
  }

  /// Moves the keys to their cells in a buffer, which leaves each cell's end in its counter.
  void distribute(const SortColumns& buffer, const Value& start, DType dtype) const {
    for_each_batch(begin_, begin_ + length_, [&](const std::vector<Value>& batch) {
      const std::vector<Value> places = take_places(batch);
      for (std::size_t at = 0; at < batch.size(); ++at) {
        buffer.keys.store(start + places[at], with_same_order(sort_.data.keys.load(batch[at]), dtype));
        if (buffer.positions) buffer.positions->store(start + places[at], sort_.data.positions->load(batch[at]));
      }
    });
  }

  void copy_back(const SortColumns& buffer, const Value& start) const {
    for_each_sort_vector(0, length_, key_lanes_, [&](const Value& at, const Value& mask) {
      sort_.data.keys.store(begin_ + at, with_same_order(buffer.keys.load_run(start + at, key_lanes_, mask), sort_.key),
                            mask);
      if (buffer.positions)
        sort_.data.positions->store(begin_ + at, buffer.positions->load_run(start + at, key_lanes_, mask), mask);
    });
  }

  /// A key must move up by one place for each smaller key after it, and down for each greater key before it. Those are
  /// in its own cell, and so at most `reach` places away.
  void compare_neighbours(const Value& reach) const {
    const Value highest = tracing::constant_bits({compared_, key_lanes_}, highest_bits(compared_));
    for (int at = 0; at < cached_margin; at += key_lanes_)
      cached_.keys.store(length_ + (max_finished_cell + at), highest);
    tracing::for_range(int64, 0, length_, neighbour_vectors * key_lanes_, [&](const Value& first) {
      const auto keys_at = [&](int vector, const Value& distance) {
        return cached_.keys.load_run(first + distance + (max_finished_cell + vector * key_lanes_), key_lanes_);
      };
      std::vector<Value> own;
      std::vector<Variable> moves;
      for (int vector = 0; vector < neighbour_vectors; ++vector) {
        own.push_back(keys_at(vector, 0));
        moves.emplace_back(Value(0).as({compared_, key_lanes_}));
      }
      tracing::for_range(int64, 1, reach + 1, 1, [&](const Value& distance) {
        for (int vector = 0; vector < neighbour_vectors; ++vector) {
          const auto at = static_cast<std::size_t>(vector);
          moves[at].set(moves[at].get() + convert(keys_at(vector, distance) < own[at], compared_) -
                        convert(own[at] < keys_at(vector, -distance), compared_));
        }
      });
      for (int vector = 0; vector < neighbour_vectors; ++vector)
        moves_.store(first + vector * key_lanes_, moves[static_cast<std::size_t>(vector)].get());
    });
  }

  /// Each cell that is too large to finish becomes a segment, and its keys stay where they are.
  void push_cells(const Value& max_finished, const Value& has_moves) const {
    tracing::for_range(int64, 0, cells_, count_lanes_, [&](const Value& first) {
      const Value counts = ends_.load_run(first + 1, count_lanes_) - ends_.load_run(first, count_lanes_);
      tracing::if_then(any_lane(counts > max_finished), [&] {
        tracing::for_range(int64, first, lesser(first + count_lanes_, cells_), 1, [&](const Value& cell) {
          const Value start = convert(ends_.load(cell), int64);
          const Value end = convert(ends_.load(cell + 1), int64);
          tracing::if_then(end - start > convert(max_finished, int64), [&] {
            push(begin_ + start, begin_ + end);
            // The cell is longer than a vector, so the last vector can overlap the one before it.
            tracing::for_range(int64, start, select(has_moves, end, start), key_lanes_, [&](const Value& at) {
              moves_.store(lesser(at, end - key_lanes_), Value(0).as({compared_, key_lanes_}));
            });
          });
        });
      });
    });
  }

  void place_keys() const {
    for_each_batch(0, length_, [&](const std::vector<Value>& batch) {
      const std::vector<Value> places =
          map_batch(batch, [&](const Value& at) { return begin_ + at + convert(moves_.load(at), int64); });
      for (std::size_t at = 0; at < batch.size(); ++at) {
        const Value source = batch[at] + max_finished_cell;
        sort_.data.keys.store(places[at], with_same_order(cached_.keys.load(source), sort_.key));
        if (cached_.positions) sort_.data.positions->store(places[at], cached_.positions->load(source));
      }
    });
  }

  static Array cached_array(DType dtype) { return Array::shared(dtype, max_cached_segment + 2 * cached_margin); }

  const SegmentSort& sort_;
  /// Processors without AVX-512 compare only signed vectors.
  DType compared_ = signed_key_dtype(sort_.key);
  int key_lanes_ = sort_lanes_for(sort_.key);
  int count_lanes_ = sort_lanes_for(sort_.position);
  SortColumns cached_ = {cached_array(compared_),
                         sort_.data.positions ? std::optional(cached_array(sort_.position)) : std::nullopt};
  Array moves_ = cached_array(compared_);
  /// A zero, and then a counter for each cell.
  Array ends_ = Array::shared(sort_.position, 2 * max_cached_segment + cached_margin);
  /// The stack of segments that are still to be sorted: where each begins and ends.
  Array open_ = Array::shared(int64, 2 * max_open_segments);
  Variable open_count_{tracing::constant(int64, 0)};

  // The segment that is being split.
  Value begin_;
  Value length_;
  Value low_;
  Value high_;
  Value shift_;
  Value cells_;
  /// The most keys in a cell, and in a cell that can be finished.
  Value largest_;
  Value largest_finished_;
};

}  // namespace

Value WantedPlaces::are_within(const Value& begin, const Value& end) const {
  const Variable found(tracing::constant(bool_, 0));
  tracing::for_range(int64, first, first + count, 1, [&](const Value& at) {
    const Value place = row_start + ranks.load(at);
    found.set(found.get() | ((place >= begin) & (place < end)));
  });
  return found.get();
}

void sort_segment(const SegmentSort& sort, const Value& begin, const Value& end) {
  SegmentSorter(sort).run(begin, end);
}

int sort_lanes_for(DType dtype, const ir::Target& target) {
  return std::min(16, target.vector_bytes / static_cast<int>(itemsize(dtype)));
}

void for_each_sort_vector(const Value& begin, const Value& end, int lanes,
                          const std::function<void(const Value&, const Value&)>& body) {
  const Value rest = (end - begin).as({int64}) & (lanes - 1);
  tracing::for_range(int64, begin, end - rest, lanes, [&](const Value& at) { body(at, true); });
  tracing::if_then(rest > 0, [&] { body(end - rest, tracing::lane_ids({int32, lanes}) < convert(rest, int32)); });
}

Value key_distance(const Value& key, const Value& low) { return convert(key - low, unsigned_like(key.dtype())); }

Value traced_bit_width(const Value& x) {
  // A `float64` has the width in its exponent. Clearing the bit below each set one keeps it from rounding up.
  const Value wide = convert(x, uint64);
  const Value exponent = bitcast(convert(wide & ~(wide >> 1), float64), int64) >> 52;
  return greater(exponent - 1022, 0);
}

}  // namespace tenure::schedules
