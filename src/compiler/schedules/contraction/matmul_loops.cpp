// Tiled matmul for the CPU. A task packs a slab of the second operand into panels, which stay in the L2 cache. It then
// multiplies one packed strip of the first operand at a time by those panels, with a block of the result in registers.
#include <algorithm>

#include "base/shape.hpp"
#include "compiler/schedules/contraction/matmul_parts.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;

/// The width of the vectors that fill a strip. A register block has at most this many rows.
constexpr int strip_lanes = 16;

int slab_columns(DType dtype, const ir::Target& target) {
  return static_cast<int>(
      std::min<std::int64_t>(512, target.shared_bytes / slab_depth / static_cast<int>(itemsize(dtype))));
}

class Task {
 public:
  explicit Task(const MatmulTuning& tuning)
      : tuning_(tuning),
        tile_rows_(tracing::scalar_argument(tuning.index)),
        tile_columns_(tracing::scalar_argument(tuning.index)),
        product_(tuning, tile_rows_, tile_columns_),
        end_row_(lesser(product_.first_row + tile_rows_, product_.m)),
        columns_(lesser(tile_columns_, product_.n - product_.first_column)),
        panels_(Array::shared(tuning.dtype,
                              std::int64_t{slab_depth} * slab_columns(tuning.dtype, tracing::current_target()))),
        strip_(Array::shared(tuning.dtype, std::int64_t{slab_depth + strip_lanes} * strip_lanes)) {}

  void run() {
    loop(0, product_.k, slab_depth, [&](const Value& first_step) {
      first_step_ = first_step;
      steps_ = lesser(product_.k - first_step, slab_depth);
      pack_panels();
      loop(product_.first_row, end_row_, tuning_.tile_rows, [&](const Value& row) {
        pack_strip(row);
        loop(0, columns_, tuning_.tile_columns, [&](const Value& column) { add_block(row, column); });
      });
    });
  }

 private:
  void loop(const Value& begin, const Value& end, int step, const std::function<void(const Value&)>& body) const {
    tracing::for_range(tuning_.index, begin, end, step, body);
  }

  static Value first_lanes(const Value& count, int lanes) {
    return tracing::lane_ids({int32, lanes}) < convert(lesser(count, lanes), int32);
  }

  /// `column` is relative to the tile, and is the first column of a panel.
  Value panel_index(const Value& column, const Value& step) const {
    return column * slab_depth + step * tuning_.tile_columns;
  }

  Value strip_index(const Value& row, const Value& step) const {
    return tuning_.a_is_k_contiguous ? row * (slab_depth + strip_lanes) + step : step * strip_lanes + row;
  }

  /// Packs an operand whose columns are contiguous: loads square blocks along the columns, and transposes them in
  /// registers.
  void transpose_into_panel(const Value& column) const {
    const Lines& b = product_.b;
    const int side = std::min(max_block_side, tuning_.tile_columns);
    loop(0, tuning_.tile_columns, side, [&](const Value& first_line) {
      loop(0, steps_, side, [&](const Value& step) {
        const Value mask = first_lanes(steps_ - step, side);
        std::vector<Value> square;
        for (int line = 0; line < side; ++line) {
          const Value index = b.offset_of(product_.first_column + column + first_line + line) + first_step_ + step;
          b.array.prefetch(index + side * b.line_stride);
          square.push_back(b.array.load_run(index, side, mask));
        }
        transpose_block(square);
        for (int line = 0; line < side; ++line)
          panels_.store(panel_index(column, step + line) + first_line, square[line]);
      });
    });
  }

  void pack_panels() const {
    const Lines& b = product_.b;
    const int width = tuning_.tile_columns;
    if (b.is_k_contiguous) return loop(0, columns_, width, [&](const Value& column) { transpose_into_panel(column); });
    loop(0, steps_, 1, [&](const Value& step) {
      loop(0, columns_, width, [&](const Value& column) {
        const Value index = b.offset_of(product_.first_column + column) + (first_step_ + step) * b.depth_stride;
        prefetch_run(b.array, index + 4 * b.depth_stride);
        panels_.store(panel_index(column, step), b.array.load_run(index, width, first_lanes(columns_ - column, width)));
      });
    });
  }

  void pack_strip(const Value& first_row) const {
    const Lines& a = product_.a;
    if (!a.is_k_contiguous) {
      const Value mask = first_lanes(product_.m - first_row, strip_lanes);
      return loop(0, steps_, 1, [&](const Value& step) {
        const Value index = a.offset_of(first_row) + (first_step_ + step) * a.depth_stride;
        a.array.prefetch(index + 8 * a.depth_stride);
        a.array.prefetch(index + 8 * a.depth_stride + strip_lanes);
        strip_.store(strip_index(0, step), a.array.load_run(index, strip_lanes, mask));
      });
    }
    loop(0, tuning_.tile_rows, 1, [&](const Value& row) {
      loop(0, steps_, strip_lanes, [&](const Value& step) {
        const Value index = a.offset_of(first_row + row) + first_step_ + step;
        strip_.store(strip_index(row, step),
                     a.array.load_run(index, strip_lanes, first_lanes(steps_ - step, strip_lanes)));
      });
    });
  }

  int line_elements() const { return tracing::current_target().cache_line_elements(tuning_.dtype); }

  /// Prefetches as many elements as a register block is wide.
  void prefetch_run(const Array& array, const Value& index) const {
    for (int lane = 0; lane < tuning_.tile_columns; lane += line_elements()) array.prefetch(index + lane);
  }

  void add_block(const Value& first_row, const Value& column) const {
    const int rows = tuning_.tile_rows;
    const int width = tuning_.tile_columns;
    const Value corner = product_.result_index(first_row, product_.first_column + column);
    const Lines& a = product_.a;
    std::vector<Total> sums;
    while (std::ssize(sums) < rows) sums.emplace_back(Value(0).as({tuning_.dtype, width}));
    const auto take_step = [&](const Value& step) {
      prefetch_run(panels_, panel_index(column, step + 8));
      const Value right = panels_.load_run(panel_index(column, step), width);
      for (int row = 0; row < rows; ++row) sums[row].add(strip_.load(strip_index(row, step)), right);
    };
    // Between batches of k steps, prefetch one row of the result block and one cache line of the next strip. Issuing
    // all the prefetches at once would stall.
    const Value batch_steps = (steps_ + (rows - 1)) / rows;
    loop(0, rows, 1, [&](const Value& row) {
      prefetch_run(product_.result, corner + row * product_.n);
      const Value next_step = first_step_ + column / width * line_elements();
      if (a.is_k_contiguous) a.array.prefetch(a.offset_of(first_row + rows + row) + lesser(next_step, a.last_step));
      loop(row * batch_steps, lesser((row + 1) * batch_steps, steps_), 1, take_step);
    });

    // A slab's sum starts from zero and is added last, which keeps the chains of additions short.
    for (int row = 0; row < rows; ++row) {
      const Value index = corner + row * product_.n;
      const Value mask = first_lanes(select(first_row + row < end_row_, columns_ - column, 0), width);
      const tracing::Variable sum(sums[row].get());
      tracing::if_then(first_step_ > 0, [&] { sum.set(sum.get() + product_.result.load_run(index, width, mask)); });
      product_.result.store(index, sum.get(), mask);
    }
  }

  const MatmulTuning& tuning_;
  Value tile_rows_;
  Value tile_columns_;
  Product product_;
  Value end_row_;
  Value columns_;
  Array panels_;
  Array strip_;
  /// The first k step of the current slab, and its number of steps.
  Value first_step_;
  Value steps_;
};

}  // namespace

TileShape tune_matmul_loops(MatmulTuning& tuning, const MatmulTask& task, const ir::Target& target) {
  // Each row of the block takes two vector registers, and the whole block three quarters of the register file.
  tuning.tile_rows = !is_float(task.dtype) ? 4 : target.vector_bytes == 64 ? 12 : 6;
  tuning.tile_columns = std::min(32, 2 * target.vector_bytes / static_cast<int>(itemsize(task.dtype)));

  // Each tile packs its operands again, so tiles are halved only until there are enough to keep all threads busy.
  constexpr std::int64_t max_rows = 1024;
  constexpr std::int64_t min_side = 64;
  TileShape tile{ceil_div(task.m, ceil_div(task.m, max_rows)),
                 ceil_div(task.n, ceil_div(task.n, slab_columns(task.dtype, target)))};
  while (task.batch * ceil_div(task.m, tile.rows) * ceil_div(task.n, tile.columns) < 4 * target.workers) {
    std::int64_t& side = tile.rows >= tile.columns ? tile.rows : tile.columns;
    if (side < 2 * min_side) break;
    side = ceil_div(side, 2);
  }
  return {round_up(tile.rows, tuning.tile_rows), round_up(tile.columns, tuning.tile_columns)};
}

void trace_matmul_loops(const MatmulTuning& tuning) { Task(tuning).run(); }

}  // namespace tenure::schedules
