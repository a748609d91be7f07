// The schedule of attention on the CPU. A task packs its queries once. For each slab of keys and values it then takes a
// strip of queries at a time, whose scores and weights stay in the L1 cache.
#include <algorithm>

#include "base/constants.hpp"
#include "compiler/schedules/contraction/panels.hpp"
#include "compiler/schedules/contraction/softmax.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;
using tracing::Variable;

/// A multiple of every block's rows. With more, the sums would leave the L2 cache, and a causal mask would skip less.
constexpr int max_queries = 240;
constexpr int max_block_rows = 12;
constexpr int score_pitch = slab_depth + 48;
constexpr int sum_pitch = max_head_size + 16;

class AttentionTask {
 public:
  AttentionTask(const Frame& frame, const Tuning& tuning)
      : frame_(frame),
        tiling_(tuning.tiling),
        product_(frame.region(), tiling_),
        base_(frame),
        queries_(frame, product_.left, tiling_.staging[0].is_along_depth, height(), max_queries / height()),
        keys_(frame, product_.right, tiling_.staging[1].is_along_depth, width(), slab_depth),
        values_(frame, product_.values, tiling_.staging[2].is_along_depth, width(), max_head_size) {
    const Value& tile_rows = frame.parameter(0);
    const Value& down = frame.parameter(1);
    const Value group = tracing::group_id(frame.index());
    base_ = base_.at(product_.batch, group / down);
    // Under a causal mask the last queries have the most keys, so their tasks start first.
    const Value first_row = (down - 1 - group % down) * tile_rows;
    rows_ = {first_row, lesser(first_row + tile_rows, frame.count(product_.left.lines))};
  }

  void run() const {
    for_each_strip([&](const Value& first) {
      queries_.pack(base_, rows_.begin + first, frame_.depth_range(0), first / height());
    });
    const int lanes = width() / 2;
    const Scanners scanners{.score_lanes = lanes, .value_lanes = lanes, .query_lanes = lanes, .key_lanes = lanes};
    attend_to_unmasked(base_, product_, rows_, max_queries, scanners, [&](const Range& keys, const IsExact& is_exact) {
      loop(0, frame_.parameter(0), 1, [&](const Value& row) {
        highest_.store(row, minus_infinity({dtype_}));
        totals_.store(row, tracing::constant(dtype_, 0));
        loop(0, value_count(), width(), [&](const Value& column) {
          sums_.store(row * sum_pitch + column, Value(0).as({dtype_, width()}));
        });
      });
      loop(keys.begin, keys.end, slab_depth, [&](const Value& first) {
        add_keys({first, lesser(first + slab_depth, keys.end)});
      });
      const Variable lowest(tracing::constant(dtype_, infinity));
      loop(0, row_count(), 1, [&](const Value& row) { lowest.set(lesser(lowest.get(), highest_.load(row))); });
      tracing::if_then(is_exact(lowest.get()),
                       [&] { loop(0, row_count(), 1, [&](const Value& row) { store_row(row); }); });
    });
  }

 private:
  int height() const { return tiling_.block_rows; }
  int width() const { return tiling_.block_columns; }
  Value row_count() const { return rows_.end - rows_.begin; }
  Value value_count() const { return frame_.count(product_.values.lines); }

  void loop(const Value& begin, const Value& end, const Value& step,
            const std::function<void(const Value&)>& body) const {
    tracing::for_range(frame_.index(), begin, end, step, body);
  }
  /// Rows count from the task's first.
  void for_each_strip(const std::function<void(const Value& first_row)>& body) const {
    loop(0, row_count(), height(), body);
  }

  void add_keys(const Range& keys) const {
    const Value count = keys.end - keys.begin;
    keys_.pack(base_, keys, frame_.depth_range(0));
    values_.pack(base_, {0, value_count()}, keys);
    for_each_strip([&](const Value& first_row) {
      if (product_.sum) {
        loop(0, count, width(), [&](const Value& key) {
          const std::vector<Value> dots = multiply_block(
              {dtype_, width()}, height(), frame_.count(product_.left.depth),
              [&](int row, const Value& step) { return queries_.read(0, row, step, first_row / height()); },
              [&](const Value& step) { return keys_.read(0, key, step); });
          for (std::size_t row = 0; row < dots.size(); ++row) scores_.store(key + row * score_pitch, dots[row]);
        });
      }
      const auto weigh_rows = [&](PositionTests::Block* block) {
        loop(0, height(), 1, [&](const Value& row) { weigh(first_row + row, row, keys, block); });
      };
      // Most slabs lie on one side of a mask's edge, and their scores need no test of their own.
      PositionTests::Block corners =
          tests_.of(base_, {rows_.begin + first_row, lesser(rows_.begin + first_row + height(), rows_.end)}, keys);
      tracing::if_then(
          tests_.is_empty() ? false : corners.is_uniform, [&] { weigh_rows(&corners); }, [&] { weigh_rows(nullptr); });
      loop(0, value_count(), width(), [&](const Value& column) {
        const std::vector<Value> block = multiply_block(
            {dtype_, width()}, height(), count,
            [&](int row, const Value& key) { return scores_.load(key + row * score_pitch); },
            [&](const Value& key) { return values_.read(0, column, key); });
        for (std::size_t row = 0; row < block.size(); ++row) {
          const Value index = (first_row + row) * sum_pitch + column;
          sums_.store(index, multiply_add(sums_.load_run(index, width()), factors_.load(row), block[row]));
        }
      });
    });
  }

  /// Turns the dot products of the strip's row number `place` into weights. `block` is null unless its tests are
  /// uniform.
  void weigh(const Value& row, const Value& place, const Range& keys, PositionTests::Block* block) const {
    const ir::Type type{dtype_, width()};
    const Value start = place * score_pitch;
    const Variable highest(highest_.load(row).as(type));
    Point query = base_.at(product_.left.lines, lesser(rows_.begin + row, rows_.end - 1));
    if (block != nullptr) tests_.define(query, *block);
    for_each_run(query, product_.right.lines, keys, width(), [&](Point& point, const Value& key) {
      const Value index = start + key - keys.begin;
      if (product_.sum) point.define(*product_.sum, scores_.load_run(index, width()));
      const Value score =
          select(point.mask(), convert(point.value(frame_.region().exprs[attention_].operands[0]), dtype_).as(type),
                 -infinity);
      scores_.store(index, score);
      highest.set(higher(highest.get(), score));
    });
    const Value new_highest = fold_lanes(highest.get(), higher);
    const SoftmaxStep step(highest_.load(row), new_highest, frame_.count(product_.right.lines), false);
    const Variable lanes(Value(0).as(type));
    loop(start, start + keys.end - keys.begin, width(), [&](const Value& index) {
      const Value weight = step.weight(scores_.load_run(index, width()));
      scores_.store(index, weight);
      lanes.set(lanes.get() + weight);
    });
    highest_.store(row, new_highest);
    totals_.store(row, multiply_add(totals_.load(row), step.factor, fold_lanes(lanes.get(), std::plus())));
    factors_.store(place, step.factor);
  }

  void store_row(const Value& row) const {
    const int lanes = width() / 2;
    for_each_run(base_.at(product_.left.lines, rows_.begin + row), product_.values.lines, {0, value_count()}, lanes,
                 [&](Point& point, const Value& column) {
                   point.define(attention_, sums_.load_run(row * sum_pitch + column, lanes) / totals_.load(row));
                   point.store(frame_.region().outputs);
                 });
  }

  const Frame& frame_;
  const Tiling& tiling_;
  ExprId attention_ = find_attention(frame_.region()).value();
  DType dtype_ = frame_.region().exprs[attention_].dtype;
  Product product_;
  PositionTests tests_{frame_, product_};
  Point base_;
  Range rows_;
  Strips queries_;
  Panels keys_;
  Panels values_;
  /// For each row of a strip: its scores or weights, and the factor for its earlier sums.
  Array scores_ = Array::shared(dtype_, std::int64_t{max_block_rows} * score_pitch);
  Array factors_ = Array::shared(dtype_, max_block_rows);
  /// For each row of the task: its highest score so far, the sum of its weights, and the sums of its weighted values.
  Array highest_ = Array::shared(dtype_, max_queries);
  Array totals_ = Array::shared(dtype_, max_queries);
  Array sums_ = Array::shared(dtype_, std::int64_t{max_queries} * sum_pitch);
};

}  // namespace

void configure_attention_loops(Launch& launch, const ir::Target& target) {
  constexpr std::int64_t min_tile_rows = 48;
  const Region& region = launch.region;
  Tiling& tiling = launch.tuning.tiling;
  choose_attention_sides(region, tiling);
  const Product product(region, tiling);
  choose_block(tiling, region.exprs[find_attention(region).value()].dtype, true, target);
  const std::array operands = {&product.left, &product.right, &product.values};
  for (std::size_t side = 0; side < operands.size(); ++side)
    tiling.staging[side].is_along_depth = is_along_depth(region, *operands[side]);
  const std::int64_t rows = region.count_of(tiling.rows);
  const std::int64_t batch = count_of(region, product.batch);
  const std::int64_t tiles =
      std::max(ceil_div(rows, max_queries), std::min(ceil_div(4 * target.workers, batch), rows / min_tile_rows));
  const std::int64_t tile_rows = round_up(ceil_div(rows, tiles), tiling.block_rows);
  launch.parameters = {tile_rows, ceil_div(rows, tile_rows)};
  launch.group_count = batch * ceil_div(rows, tile_rows);
}

void trace_attention_loops(const Frame& frame, const Tuning& tuning) { AttentionTask(frame, tuning).run(); }

}  // namespace tenure::schedules
