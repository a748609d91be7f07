#include "compiler/schedules/sort/network_sort.hpp"

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/sort/segment_sort.hpp"
#include "compiler/schedules/vector_loops.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;
using tracing::Variable;

/// The network takes rows of up to this many keys. With AVX2 it needs 8.7 ns for each of 256 `float64`, and a bucket
/// sort 10. With eight keys in a vector the two meet at the second length, at 8 ns for `float32`. Bytes are sooner
/// counted.
constexpr std::int64_t max_network_row = 256;
constexpr std::int64_t max_wide_network_row = 8192;

/// Compare-exchange between lanes `i` and `i ^ distance`. The lower lane gets the smaller key.
Value order_lanes(const Value& keys, int distance) {
  const Value partner = lanes_xor(keys, distance);
  const int top_bit = static_cast<int>(std::bit_floor(static_cast<unsigned>(distance)));
  return select((tracing::lane_ids({int32, keys.lanes()}) & top_bit) == 0, lesser(keys, partner),
                greater(keys, partner));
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

Value index_constant(std::int64_t value) { return tracing::constant(int64, value); }

/// The arguments of both kernels. Each task handles a share of the rows.
struct Rows {
  explicit Rows(DType key)
      : key(key),
        lanes(sort_lanes_for(key)),
        source(Array::input(key)),
        target(Array::output(key)),
        length(tracing::scalar_argument(int64)),
        row_count(tracing::scalar_argument(int64)),
        rows_per_task(tracing::scalar_argument(int64)) {}

  void for_each_row(const std::function<void(const Value&)>& body) const {
    const Value first = tracing::group_id(int64) * rows_per_task;
    tracing::for_range(int64, first, lesser(first + rows_per_task, row_count), 1, body);
  }

  Value lanes_before(const Value& index, const Value& end) const {
    return tracing::lane_ids({int32, lanes}) < convert(greater(lesser(end - index, lanes), 0), int32);
  }

  /// Lanes from `end` on get the largest key, so that they sort last.
  Value load(const Value& index, const Value& end) const {
    const Value mask = lanes_before(index, end);
    return select(mask, source.load_run(index, lanes, mask), tracing::constant_bits({key, lanes}, highest_bits(key)));
  }

  DType key;
  int lanes;
  Array source;
  Array target;
  Value length;
  Value row_count;
  Value rows_per_task;
};

// Every comparison puts the smaller key first, so a row need not be padded to a power of two: the padding would never
// move.
void trace_network(DType key) {
  const Rows rows(key);
  const int lanes = rows.lanes;
  const Array block = Array::shared(key, max_wide_network_row);
  rows.for_each_row([&](const Value& row) {
    const Value start = row * rows.length;
    const Value& count = rows.length;
    const auto for_each_vector = [&](const std::function<void(const Value&)>& body) {
      tracing::for_range(int64, 0, count, lanes, body);
    };
    // Compare-exchange between each vector whose index has `bit` clear and its partner: the vector with that bit set,
    // or if `is_mirrored` its mirror image.
    const auto order_vectors = [&](const Value& bit, bool is_mirrored) {
      const Variable next(index_constant(0));
      const auto order_pair = [&] {
        const Value lower = next.get();
        const Value upper = is_mirrored ? lower ^ (2 * bit - lanes) : lower + bit;
        tracing::if_then(is_mirrored ? upper < count : Value(true), [&] {
          const Value a = block.load_run(lower, lanes);
          // The upper half stays reversed within its vectors, but is still bitonic.
          const Value b = is_mirrored ? reversed(block.load_run(upper, lanes)) : block.load_run(upper, lanes);
          block.store(lower, lesser(a, b));
          block.store(upper, greater(a, b));
        });
        next.set(((lower | bit) + lanes) & ~bit);
      };
      tracing::while_loop([&] { return (is_mirrored ? next.get() : next.get() + bit) < count; }, order_pair);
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
      tracing::while_loop([&] { return bit.get() >= lanes; }, halve);
      for_each_vector([&](const Value& at) { block.store(at, sort_bitonic(block.load_run(at, lanes), lanes)); });
      run.set(run.get() << 1);
    };
    tracing::while_loop([&] { return run.get() < count; }, double_runs);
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
  tracing::while_loop([&] { return low.get() < high.get(); }, halve);
  return low.get();
}

// -0.0 and +0.0 are equal but have different keys. If a sorted row contains -0.0, this restores the zeros' original
// order, which keeps the sort stable.
void trace_zeros(DType key) {
  const Rows rows(key);
  const Value low_zero = tracing::constant_bits({key}, highest_bits(key) / 2);
  rows.for_each_row([&](const Value& row) {
    const Value start = row * rows.length;
    const Value end = start + rows.length;
    const Value first = partition_point(start, end, [&](const Value& at) { return rows.target.load(at) < low_zero; });
    tracing::if_then(rows.target.load(lesser(first, end - 1)) == low_zero, [&] {
      const Variable next(first);
      tracing::for_range(int64, start, end, 1, [&](const Value& at) {
        const Value given = rows.source.load(at);
        tracing::if_then(given - low_zero <= 1, [&] {
          rows.target.store(next.get(), given);
          next.set(next.get() + 1);
        });
      });
    });
  });
}

Call call_for(const SortTask& task, std::string_view name, void (*trace)(DType)) {
  KeyBuilder key;
  key.add(name, task.key);
  const std::int64_t rows_per_task = ceil_div(task_elements, task.length);
  return {key.hash(),
          [trace, dtype = task.key](const ir::Target& target) {
            return lowering::lower(tracing::build_kernel(target, {}, [&] { trace(dtype); }), target);
          },
          [name, task] { return formatted("{} over {}, rows of {}", name, task.rows, task.length); },
          ceil_div(task.rows, rows_per_task),
          {address(task.keys_slot), address(task.result_slot), number(task.length), number(task.rows),
           number(rows_per_task)},
          {task.keys_slot},
          {task.result_slot}};
}

}  // namespace

bool suits_network(DType key, std::int64_t row_length, const ir::Target& target) {
  if (!target.has_vector_loops()) return false;
  return row_length <= (itemsize(key) > 1 && sort_lanes_for(key, target) >= 8 ? max_wide_network_row : max_network_row);
}

Call plan_network_sort(const SortTask& task) { return call_for(task, "sort network", trace_network); }

Call plan_zero_order(const SortTask& task) { return call_for(task, "sort zeros", trace_zeros); }

}  // namespace tenure::schedules
