#include "compiler/schedules/sort/network_sort.hpp"

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/vector_loops.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::schedules {
namespace {

using trace::Array;
using trace::Value;
using trace::Variable;

/// A block of 32-bit keys fits the first-level cache. A merge writes a block at a time too.
std::int64_t block_length(const ir::Target& target = trace::current_target()) { return target.l1_cache_bytes / 4; }

int lanes_for(DType key, const ir::Target& target) {
  return std::min(16, target.vector_bytes / static_cast<int>(itemsize(key)));
}

/// Compare-exchange between lanes `i` and `i ^ distance`. The lower lane gets the smaller key.
Value order_lanes(const Value& keys, int distance) {
  const Value partner = lanes_xor(keys, distance);
  const int top_bit = static_cast<int>(std::bit_floor(static_cast<unsigned>(distance)));
  return select((trace::lane_ids({int32, keys.lanes()}) & top_bit) == 0, lesser(keys, partner), greater(keys, partner));
}

/// Sorts each run of `span` lanes. Each run must be bitonic.
Value sort_bitonic(Value keys, int span) {
  for (int distance = span / 2; distance > 0; distance /= 2) keys = order_lanes(keys, distance);
  return keys;
}

Value sort_lanes(Value keys) {
  for (int span = 2; span <= keys.lanes(); span *= 2) keys = sort_bitonic(order_lanes(keys, span - 1), span / 2);
  return keys;
}

Value reversed(const Value& keys) { return lanes_xor(keys, keys.lanes() - 1); }

Value index_constant(std::int64_t value) { return trace::constant(int64, value); }

/// The arguments that all kernels of this sort start with. Each task handles a share of the work units, which are
/// blocks or rows.
struct Rows {
  explicit Rows(DType key)
      : key(key),
        lanes(lanes_for(key, trace::current_target())),
        source(Array::input(key)),
        target(Array::output(key)),
        length(trace::scalar_argument(int64)),
        unit_count(trace::scalar_argument(int64)),
        units_per_task(trace::scalar_argument(int64)) {}

  void for_each_unit(const std::function<void(const Value&)>& body) const {
    const Value first = trace::group_id(int64) * units_per_task;
    trace::for_range(int64, first, lesser(first + units_per_task, unit_count), 1, body);
  }

  /// The body gets where the row starts, and where the block starts within it.
  void for_each_block(const std::function<void(const Value&, const Value&)>& body) const {
    const Value blocks = (length + (block_length() - 1)) / block_length();
    for_each_unit([&](const Value& unit) { body(unit / blocks * length, unit % blocks * block_length()); });
  }

  Value lanes_before(const Value& index, const Value& end) const {
    return trace::lane_ids({int32, lanes}) < convert(greater(lesser(end - index, lanes), 0), int32);
  }

  /// Lanes from `end` on get the largest key, so that they sort last.
  Value load(const Value& index, const Value& end) const {
    const Value mask = lanes_before(index, end);
    return select(mask, source.load_run(index, lanes, mask), trace::constant_bits({key, lanes}, highest_bits(key)));
  }

  DType key;
  int lanes;
  Array source;
  Array target;
  Value length;
  Value unit_count;
  Value units_per_task;
};

// Every comparison puts the smaller key first, so a block need not be padded to a power of two: the padding would never
// move.
void trace_blocks(DType key) {
  const Rows rows(key);
  const int lanes = rows.lanes;
  const Array block = Array::shared(key, block_length());
  rows.for_each_block([&](const Value& row_start, const Value& first) {
    const Value start = row_start + first;
    const Value count = lesser(rows.length - first, block_length());
    const auto for_each_vector = [&](const std::function<void(const Value&)>& body) {
      trace::for_range(int64, 0, count, lanes, body);
    };
    // Compare-exchange between each vector whose index has `bit` clear and its partner: the vector with that bit set,
    // or if `is_mirrored` its mirror image.
    const auto order_vectors = [&](const Value& bit, bool is_mirrored) {
      const Variable next(index_constant(0));
      const auto order_pair = [&] {
        const Value lower = next.get();
        const Value upper = is_mirrored ? lower ^ (2 * bit - lanes) : lower + bit;
        trace::if_then(is_mirrored ? upper < count : Value(true), [&] {
          const Value a = block.load_run(lower, lanes);
          // The upper half stays reversed within its vectors, but is still bitonic.
          const Value b = is_mirrored ? reversed(block.load_run(upper, lanes)) : block.load_run(upper, lanes);
          block.store(lower, lesser(a, b));
          block.store(upper, greater(a, b));
        });
        next.set(((lower | bit) + lanes) & ~bit);
      };
      trace::while_loop([&] { return (is_mirrored ? next.get() : next.get() + bit) < count; }, order_pair);
    };

    for_each_vector([&](const Value& at) { block.store(at, sort_lanes(rows.load(start + at, start + count))); });
    const Variable run(index_constant(lanes));
    const auto double_runs = [&] {
      order_vectors(run.get(), true);
      const Variable bit(run.get() >> 1);
      const auto halve = [&] {
        order_vectors(bit.get(), false);
        bit.set(bit.get() >> 1);
      };
      trace::while_loop([&] { return bit.get() >= lanes; }, halve);
      for_each_vector([&](const Value& at) { block.store(at, sort_bitonic(block.load_run(at, lanes), lanes)); });
      run.set(run.get() << 1);
    };
    trace::while_loop([&] { return run.get() < count; }, double_runs);
    for_each_vector([&](const Value& at) {
      rows.target.store(start + at, block.load_run(at, lanes), rows.lanes_before(at, count));
    });
  });
}

/// The first index from `begin` on for which `is_before` is false, or else `end`.
Value partition_point(const Value& begin, const Value& end, const std::function<Value(const Value&)>& is_before) {
  const Variable low(begin);
  const Variable high(end);
  const auto halve = [&] {
    const Value middle = (low.get() + high.get()) >> 1;
    const Value goes_up = is_before(middle);
    low.set(select(goes_up, middle + 1, low.get()));
    high.set(select(goes_up, high.get(), middle));
  };
  trace::while_loop([&] { return low.get() < high.get(); }, halve);
  return low.get();
}

// A task writes one block of the merge of two sorted runs. A binary search finds how much of each run precedes that
// block.
void trace_merge(DType key) {
  const Rows rows(key);
  const int lanes = rows.lanes;
  const Value run = trace::scalar_argument(int64);
  rows.for_each_block([&](const Value& row_start, const Value& first) {
    const Value row_end = row_start + rows.length;
    const Value skipped = first & (2 * run - 1);
    const Value begin = row_start + first - skipped;
    const Value middle = lesser(begin + run, row_end);
    const Value end = lesser(middle + run, row_end);
    const auto partner_of = [&](const Value& left) { return middle + skipped - (left - begin); };
    const Value split = partition_point(
        begin + greater(skipped - (end - middle), 0), lesser(begin + skipped, middle),
        [&](const Value& left) { return rows.source.load(left) <= rows.source.load(partner_of(left) - 1); });

    // Load the next vector from the run with the smaller next key, and merge it with the `held` vector. The lower half
    // of the result is final, and the upper half is held for the next step.
    const Variable held(rows.load(split, middle));
    const Variable left(split + lanes);
    const Variable right(partner_of(split));
    const Value stop = lesser(row_start + first + block_length(), row_end);
    trace::for_range(int64, row_start + first, stop, lanes, [&](const Value& at) {
      const Value is_left_less =
          rows.source.load(lesser(left.get(), middle - 1)) <= rows.source.load(lesser(right.get(), end - 1));
      const Value takes_left = (right.get() >= end) | ((left.get() < middle) & is_left_less);
      const Value index = select(takes_left, left.get(), right.get());
      const Value step = convert(takes_left, int64) * lanes;
      left.set(left.get() + step);
      right.set(right.get() + (lanes - step));
      rows.source.prefetch(index + 32 * lanes);
      const Value taken = reversed(rows.load(index, select(takes_left, middle, end)));
      rows.target.store(at, sort_bitonic(lesser(held.get(), taken), lanes), rows.lanes_before(at, stop));
      held.set(sort_bitonic(greater(held.get(), taken), lanes));
    });
  });
}

// -0.0 and +0.0 are equal but have different keys. If a sorted row contains -0.0, this restores the zeros' original
// order, which keeps the sort stable.
void trace_zeros(DType key) {
  const Rows rows(key);
  const Value low_zero = trace::constant_bits({key}, highest_bits(key) / 2);
  rows.for_each_unit([&](const Value& row) {
    const Value start = row * rows.length;
    const Value end = start + rows.length;
    const Value first = partition_point(start, end, [&](const Value& at) { return rows.target.load(at) < low_zero; });
    trace::if_then(rows.target.load(lesser(first, end - 1)) == low_zero, [&] {
      const Variable next(first);
      trace::for_range(int64, start, end, 1, [&](const Value& at) {
        const Value given = rows.source.load(at);
        trace::if_then(given - low_zero <= 1, [&] {
          rows.target.store(next.get(), given);
          next.set(next.get() + 1);
        });
      });
    });
  });
}

Call call_for(const SortTask& task, std::string_view name, void (*trace)(DType), std::size_t from, std::size_t to,
              std::int64_t units_per_row) {
  KeyBuilder key;
  key.add(name, task.key);
  const std::int64_t units = task.rows * units_per_row;
  const std::int64_t units_per_task = ceil_div(task_elements, task.length);
  return {key.hash(),
          [trace, dtype = task.key](const ir::Target& target) {
            return lowering::lower(trace::build_kernel(target, {}, [&] { trace(dtype); }), target);
          },
          [name, task] { return formatted("{} over {}, rows of {}", name, task.rows, task.length); },
          ceil_div(units, units_per_task),
          {address(from), address(to), number(task.length), number(units), number(units_per_task)},
          {from},
          {to}};
}

}  // namespace

bool suits_network(DType key, std::int64_t row_length, const ir::Target& target) {
  if (!target.has_vector_loops()) return false;
  // A radix sort takes a pass for each byte of the key, and some work for each row.
  constexpr std::int64_t short_row = 256;
  return row_length <= short_row || (itemsize(key) >= 4 && lanes_for(key, target) >= 8);
}

std::vector<Call> plan_network_sort(const SortTask& task, const ir::Target& target, const NewSlot& new_slot) {
  const std::int64_t blocks = ceil_div(task.length, block_length(target));
  const int merges = std::bit_width(static_cast<std::uint64_t>(blocks - 1));
  // The merge passes alternate between two slots, starting so that the last one writes the result's.
  std::size_t to = task.result_slot;
  std::size_t spare = merges > 0 ? new_slot(task.key, task.rows * task.length) : to;
  if (merges % 2 == 1) std::swap(to, spare);
  std::vector<Call> calls = {call_for(task, "sort blocks", trace_blocks, task.keys_slot, to, blocks)};
  for (int merge = 0; merge < merges; ++merge) {
    calls.push_back(call_for(task, "sort merge", trace_merge, to, spare, blocks));
    calls.back().arguments.push_back(number(block_length(target) << merge));
    std::swap(to, spare);
  }
  if (task.result == ir::SortResult::FloatKeys)
    calls.push_back(call_for(task, "sort zeros", trace_zeros, task.keys_slot, task.result_slot, 1));
  return calls;
}

}  // namespace tenure::schedules
