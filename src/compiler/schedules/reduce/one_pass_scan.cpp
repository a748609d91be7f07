// Scans long rows on a GPU with one read of the input. A group scans its chunk in shared memory, publishes the total,
// and waits for the totals before it.
//
// Those form a tree with a subgroup's width: level 0 has each chunk's total, and level 1 the total of each 32 chunks,
// which the last of them publishes. A carry is one partial run from each level. So no chain of waits is longer than the
// tree is high, and the order of the additions never depends on which group was first.
#include <algorithm>
#include <bit>

#include "compiler/schedules/reduce/scan.hpp"
#include "compiler/schedules/reduce/teams.hpp"
#include "compiler/schedules/schedules.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;

/// On an H100 a scan then takes 1.03 times as long as a copy. With half the chunk it takes 1.08 times, and with room
/// for four groups on a multiprocessor 1.05.
constexpr std::int64_t chunk_bytes = 32 << 10;
constexpr int resident_groups = 6;

std::int64_t chunk_length_for(DType dtype) { return chunk_bytes / static_cast<std::int64_t>(itemsize(dtype)); }

/// A total is published in words of 64 bits. Each has 32 of its bits, and a mark that says so.
int words_of(DType dtype) { return static_cast<int>(itemsize(dtype) / 4); }

/// The totals of one row. The word before those of the first row counts the groups that have started.
class PublishedTotals {
 public:
  PublishedTotals(const Array& words, DType dtype, const Value& row, const Value& chunk_count)
      : words_(words), dtype_(dtype), room_(2 * chunk_count), end_((row + 1) * room_) {}

  void publish(const Value& level, const Value& number, const Value& total) const {
    const Value bits = convert(bitcast(total, unsigned_like(dtype_)), uint64);
    for (int word = 0; word < words_of(dtype_); ++word)
      words_.atomic(ir::Op::AtomicSwap, index_of(level, number) + word,
                    (((bits >> (32 * word)) & low_half) | mark).as({uint64}));
  }

  Value wait_for(const Value& level, const Value& number) const {
    const Value zero = tracing::constant(uint64, 0);
    std::vector<tracing::Variable> seen;
    while (std::ssize(seen) < words_of(dtype_)) seen.emplace_back(zero);
    tracing::while_loop([&] { return (seen.front().get() & seen.back().get() & mark) == 0; },
                        [&] {
                          for (std::size_t word = 0; word < seen.size(); ++word)
                            seen[word].set(words_.atomic(ir::Op::AtomicOr, index_of(level, number) + word, zero));
                        });
    Value bits = seen.front().get() & low_half;
    if (seen.size() > 1) bits = bits | (seen.back().get() << 32);
    return bitcast(convert(bits, unsigned_like(dtype_)), dtype_);
  }

 private:
  static constexpr std::uint64_t mark = std::uint64_t{1} << 32;
  static constexpr std::uint64_t low_half = mark - 1;

  /// Each level has half the room of the one below it.
  Value index_of(const Value& level, const Value& number) const {
    return 1 + (end_ - (room_ >> level) + number) * words_of(dtype_);
  }

  Array words_;
  DType dtype_;
  Value room_;
  Value end_;
};

void configure_one_pass_scan(Launch& launch, const ir::Target& target) {
  tune_row_vectors(launch, target);
  configure_teams(launch, target, default_group_size(target));
  // An item has 64 bytes on their way.
  const auto element_bytes = static_cast<int>(itemsize(find_scan(launch.region)->dtype));
  launch.tuning.unroll = is_light(launch.region) ? std::min(64 / element_bytes / launch.tuning.lanes, 8) : 1;
}

void trace_one_pass_scan(const Frame& frame, const Tuning& tuning) {
  const Region& region = frame.region();
  const Output output = region.outputs[0];
  const Reducer reducer(region, output.expr);
  const DType dtype = region.exprs[output.expr].dtype;
  const auto combine = [&](const Value& a, const Value& b) { return reducer.combine({a}, {b}).value; };
  const Value nothing = reducer.identity(1).value;
  const Array words = frame.access(region.accesses.size() - 1).array.value();
  const int span = tracing::current_target().subgroup_size;
  const int subgroups = tuning.group_size / span;
  const std::int64_t chunk_length = chunk_length_for(dtype);
  const Value item = tracing::item_id(frame.index());
  const Value place = item & (span - 1);
  const Value subgroup = item / span;
  if (tuning.unroll > 1) tracing::current_kernel().resident_groups = resident_groups;

  // Chunks are handed out as groups start, so every group that one waits for is running.
  const Array ticket = Array::shared(frame.index(), 1);
  tracing::if_then(item == 0, [&] {
    ticket.store(0, convert(words.atomic(ir::Op::AtomicAdd, 0, tracing::constant(uint64, 1)), frame.index()));
  });
  tracing::barrier();
  const Value group = ticket.load(0);
  // The rows advance together, since they may be columns that share their lines of the cache.
  const Value row_count = frame.count(region.axes_of(AxisRole::Outer));
  const Value chunk = divide_sizes(group, row_count);
  const Value row_number = group - chunk * row_count;
  const Point row =
      Point(frame).at(region.axes_of(AxisRole::Chunk), chunk).at(region.axes_of(AxisRole::Outer), row_number);
  const Range range = frame.row_range(chunk);

  // A subgroup has consecutive elements, so it scans them with no barrier.
  const AxisList axes = region.axes_of(AxisRole::Row);
  const int step = span * tuning.lanes;
  const Value own_start = subgroup * (chunk_length / subgroups) + place * tuning.lanes;
  const auto for_each_batch = [&](const std::function<void(std::vector<Point>&, const Value&)>& body) {
    tracing::for_range(frame.index(), 0, chunk_length / subgroups, step * tuning.unroll, [&](const Value& offset) {
      std::vector<Point> points;
      for (int turn = 0; turn < tuning.unroll; ++turn) {
        const Value first = range.begin + own_start + offset + turn * step;
        points.push_back(
            tuning.follows_positions
                ? row.at_each(axes, first, tuning.lanes).only_if(first < range.end).only_first(range.end - first)
                : vector_at(row, axes, first, range.end, tuning.lanes));
      }
      body(points, own_start + offset);
    });
  };
  const Array scanned = Array::shared(dtype, chunk_length);
  const Accumulator earlier(reducer, 1);
  for_each_batch([&](std::vector<Point>& points, const Value& start) {
    for (Point& point : points) point.start_reads({region.exprs[output.expr].operands[0]});
    for (int turn = 0; turn < tuning.unroll; ++turn) {
      // Out-of-range lanes come last in the row, so they affect only results and totals that are never used.
      const Value running = scan_lanes(reducer, reducer.element(points[static_cast<std::size_t>(turn)]).value);
      const Value across = scan_items(reducer, extract(running, tuning.lanes - 1), place, span);
      const Value before = select(place > 0, combine(earlier.get().value, items_up(across, 1)), earlier.get().value);
      scanned.store(start + turn * step, combine(before, running));
      earlier.add({items_at(across, tracing::constant(int32, span - 1))});
    }
  });

  const Array subgroup_totals = Array::shared(dtype, subgroups);
  subgroup_totals.store(subgroup, earlier.get().value, place == 0);
  tracing::barrier();
  Value total = nothing;
  Value before = nothing;
  for (int other = 0; other < subgroups; ++other) {
    before = select(subgroup == other, total, before);
    total = combine(total, subgroup_totals.load(other));
  }
  const PublishedTotals totals(words, dtype, row_number, frame.chunk_count());
  tracing::if_then(item == 0, [&] { totals.publish(0, chunk, total); });

  // Each subgroup takes one level of the tree. There are never 2^30 chunks.
  const Value& level = subgroup;
  const Value shift = lesser(level * std::countr_zero(static_cast<unsigned>(span)), 30);
  const Value number = chunk >> shift;
  const Value digit = number & (span - 1);
  const Value ends_run = (digit == span - 1) & (((chunk + 1) & ((Value(1) << shift) - 1)) == 0);
  const tracing::Variable entry(nothing);
  tracing::if_then((place < digit) | ends_run, [&] { entry.set(totals.wait_for(level, number - digit + place)); });
  const Value run = scan_items(reducer, entry.get(), place, span);
  tracing::if_then(ends_run & (place == span - 1), [&] { totals.publish(level + 1, number / span, run); });
  const Value run_before = items_up(run, 1);
  const Array carries = Array::shared(dtype, subgroups);
  carries.store(level, select(digit > 0, run_before, nothing), place == digit);
  tracing::barrier();
  Value carry = before;
  for (int other = 0; other < subgroups; ++other) carry = combine(carries.load(other), carry);

  for_each_batch([&](std::vector<Point>& points, const Value& start) {
    for (int turn = 0; turn < tuning.unroll; ++turn) {
      Point& point = points[static_cast<std::size_t>(turn)];
      point.define(output.expr, combine(carry, scanned.load_run(start + turn * step, tuning.lanes)));
      point.store(output);
    }
  });
}

}  // namespace

std::optional<OnePassScan> split_for_one_pass(const Region& region, const ir::Target& target, const NewSlot& new_slot) {
  const Expr& scan = *find_scan(region);
  const bool is_scaled = scan.reducer == ir::Reducer::ScaledProduct || scan.reducer == ir::Reducer::SignificandProduct;
  if (!target.groups_can_wait || !region.order.along_row || is_scaled || itemsize(scan.dtype) < 4 ||
      !(is_float(scan.dtype) || is_integer(scan.dtype)))
    return std::nullopt;
  OnePassScan split{.chunks = region};
  Region& chunks = split.chunks;
  chunks.chunk_length = chunk_length_for(scan.dtype);
  const std::int64_t chunk_count = ceil_div(region.count_of(AxisRole::Row), chunks.chunk_length);
  chunks.axes.push_back({chunk_count, AxisRole::Chunk});
  const std::int64_t word_count = 1 + region.count_of(AxisRole::Outer) * 2 * chunk_count * words_of(scan.dtype);
  const std::size_t slot = new_slot(uint64, word_count);
  chunks.accesses.push_back({AccessKind::Write, uint64, {}, slot});

  // A position that does not move is zero.
  split.clearing.axes.push_back({word_count});
  split.clearing.add_output(split.clearing.add_value_of({AccessKind::Position, int64}), {{1}}, slot);
  return split;
}

const Schedule one_pass_scan_schedule = {"scan in one pass", configure_one_pass_scan, trace_one_pass_scan};

}  // namespace tenure::schedules
