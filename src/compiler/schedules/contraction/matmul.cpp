#include "compiler/schedules/contraction/matmul.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/contraction/matmul_parts.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;
using tracing::Variable;

// Tiled matmul for GPUs. A group keeps a slab of each operand (the tile's rows or columns over a range of k) in shared
// memory, and each item keeps a block of the result in registers.

constexpr int lanes = group_vector_lanes;

/// Narrow integers are summed as `int32`, since a GPU does not multiply them any faster.
DType summed_as(DType dtype) { return itemsize(dtype) < 4 ? int32 : dtype; }
/// The padding avoids bank conflicts between the stores of neighbouring k steps.
int slab_pitch(const MatmulTuning& tuning) { return tuning.tile_rows + lanes; }

/// One operand's part of a tile over `depth` steps of k, stored k-major in shared memory. The next slab is prefetched
/// into registers, so that loading it overlaps the arithmetic.
class Slab {
 public:
  Slab(const MatmulTuning& tuning, const Lines& lines, const Value& first_line, const Value& item)
      : lines_(lines),
        pitch_(slab_pitch(tuning)),
        dtype_(summed_as(tuning.dtype)),
        shared_(Array::shared(dtype_, std::int64_t{tuning.depth} * pitch_)) {
    const int vectors_in_step = tuning.tile_rows / lanes;
    const int items = tuning.side * tuning.side;
    for (int first = 0; first < vectors_in_step * tuning.depth; first += items) {
      // Neighbouring items read adjacent addresses, so that the loads coalesce.
      const int period = lines.is_k_contiguous ? tuning.depth : vectors_in_step;
      const Value near = item & (period - 1);
      const Value far = item / period + first / period;
      const Value step = lines.is_k_contiguous ? near : far;
      const Value line = (lines.is_k_contiguous ? far : near) * lanes;
      const Value offsets = lines.offset_of(first_line + line + tracing::lane_ids({tuning.index, lanes}));
      shares_.push_back({step, line, offsets, Variable(lines.load(offsets, step))});
    }
  }

  /// Moves the prefetched slab to shared memory, with zeros past the end of the k axis.
  void publish(const Value& first_step) const {
    for (const Share& share : shares_) {
      const Value values = select(first_step + share.step <= lines_.last_step, share.waiting.get(), 0);
      shared_.store(share.step * pitch_ + share.line, convert(values, dtype_));
    }
  }

  void fetch(const Value& first_step) const {
    for (const Share& share : shares_) share.waiting.set(lines_.load(share.offsets, first_step + share.step));
  }

  Value vector_at(const Value& step, const Value& line) const { return shared_.load_run(step * pitch_ + line, lanes); }

 private:
  /// One vector of the slab that this item loads.
  struct Share {
    Value step;
    Value line;
    Value offsets;
    Variable waiting;
  };

  const Lines& lines_;
  int pitch_;
  DType dtype_;
  Array shared_;
  std::vector<Share> shares_;
};

void trace_matmul_groups(const MatmulTuning& tuning) {
  constexpr int unroll = 4;
  const Product product(tuning, tuning.tile_rows, tuning.tile_columns);
  const Value item = tracing::item_id(tuning.index);
  const Slab left(tuning, product.a, product.first_row, item);
  const Slab right(tuning, product.b, product.first_column, item);
  // An item's rows and columns come in runs of one vector, `run_stride` apart, so that neighbouring items read adjacent
  // addresses.
  const int run_stride = tuning.side * lanes;
  const int runs = tuning.tile_rows / run_stride;
  const Value own_row = item / tuning.side * lanes;
  const Value own_column = (item & (tuning.side - 1)) * lanes;
  std::vector<Total> sums;
  while (std::ssize(sums) < runs * lanes * runs) sums.emplace_back(Value(0).as({summed_as(tuning.dtype), lanes}));
  const auto for_each_sum = [&](const std::function<void(int row_run, int lane, int column_run, const Total&)>& visit) {
    for (int at = 0; at < std::ssize(sums); ++at) visit(at / runs / lanes, at / runs % lanes, at % runs, sums[at]);
  };

  const auto take_step = [&](const Value& step) {
    std::vector<Value> rows;
    std::vector<Value> columns;
    for (int run = 0; run < runs; ++run) {
      rows.push_back(left.vector_at(step, own_row + run * run_stride));
      columns.push_back(right.vector_at(step, own_column + run * run_stride));
    }
    for_each_sum([&](int row_run, int lane, int column_run, const Total& sum) {
      sum.add(extract(rows[row_run], lane), columns[column_run]);
    });
  };
  tracing::for_range(tuning.index, 0, product.k, tuning.depth, [&](const Value& first_step) {
    left.publish(first_step);
    right.publish(first_step);
    tracing::barrier();
    left.fetch(first_step + tuning.depth);
    right.fetch(first_step + tuning.depth);
    tracing::for_range(tuning.index, 0, tuning.depth, unroll, [&](const Value& step) {
      for (int turn = 0; turn < unroll; ++turn) take_step(step + turn);
    });
    tracing::barrier();
  });

  for_each_sum([&](int row_run, int lane, int column_run, const Total& sum) {
    const Value row = product.first_row + own_row + (row_run * run_stride + lane);
    const Value first_column = product.first_column + own_column + column_run * run_stride;
    const Value column = tuning.stores_vectors ? first_column : first_column + tracing::lane_ids({tuning.index, lanes});
    product.result.store(product.result_index(row, column), convert(sum.get(), tuning.dtype),
                         (row < product.m) & (column < product.n));
  });
}

/// Picks the largest tile that fits the device, and for which the result is large enough.
TileShape tune_groups(MatmulTuning& tuning, const MatmulTask& task, const ir::Target& target) {
  struct Shape {
    int side;
    int tile;
    int depth;
  };
  constexpr std::array<Shape, 4> shapes = {{{16, 128, 16}, {16, 128, 8}, {16, 64, 16}, {8, 32, 16}}};
  constexpr std::int64_t enough_groups = 128;
  const auto element_bytes = static_cast<std::int64_t>(itemsize(summed_as(task.dtype)));
  for (const Shape& shape : shapes) {
    tuning.side = shape.side;
    tuning.tile_rows = tuning.tile_columns = shape.tile;
    tuning.depth = shape.depth;
    const bool has_large_blocks = shape.tile > shape.side * lanes;
    const std::int64_t groups = task.batch * ceil_div(task.m, shape.tile) * ceil_div(task.n, shape.tile);
    if (shape.side * shape.side <= target.max_group_size && 2 * std::min(task.m, task.n) > shape.tile &&
        2 * element_bytes * shape.depth * slab_pitch(tuning) <= target.shared_bytes &&
        (!has_large_blocks || (element_bytes == 4 && !is_field(task.dtype) && groups >= enough_groups))) {
      break;
    }
  }
  tuning.stores_vectors = task.n % lanes == 0;

  const auto reach_of = [&](const MatmulTask::Operand& operand, std::int64_t lines) {
    return task.batch * operand.batch_stride + lines * operand.line_stride + task.k * operand.depth_stride;
  };
  const std::int64_t result_reach = (task.batch * task.m + tuning.tile_rows) * task.n + tuning.tile_columns;
  if (std::max({reach_of(task.a, task.m), reach_of(task.b, task.n), result_reach}) < (std::int64_t{1} << 31) - 1024)
    tuning.index = int32;
  return {tuning.tile_rows, tuning.tile_columns};
}

}  // namespace

Call plan_matmul(const MatmulTask& task, const ir::Target& target) {
  MatmulTuning tuning{.dtype = task.dtype,
                      .a_is_k_contiguous = task.a.depth_stride == 1,
                      .b_is_k_contiguous = task.b.depth_stride == 1};
  const TileShape tile = (target.has_groups() ? tune_groups : tune_matmul_loops)(tuning, task, target);
  const std::int64_t tiles_down = ceil_div(task.m, tile.rows);
  const std::int64_t tiles_across = ceil_div(task.n, tile.columns);
  KeyBuilder key;
  key.add(std::string_view("matmul"), tuning.dtype, tuning.index, tuning.tile_rows, tuning.tile_columns, tuning.depth,
          tuning.side, tuning.a_is_k_contiguous, tuning.b_is_k_contiguous, tuning.stores_vectors);
  const auto generate = [tuning](const ir::Target& of) {
    ir::Kernel start;
    start.group_size = tuning.side * tuning.side;
    return lowering::lower(
        tracing::build_kernel(of, start, [&] { (of.has_groups() ? trace_matmul_groups : trace_matmul_loops)(tuning); }),
        of);
  };
  const auto describe = [task] {
    return formatted("tiled matmul, {}: {} of ({}, {}) @ ({}, {})", dtype_name(task.dtype), task.batch, task.m, task.k,
                     task.k, task.n);
  };
  Call call{key.hash(), generate, describe, task.batch * tiles_down * tiles_across};
  const auto pass = [&](std::int64_t size) { call.arguments.push_back(number(size)); };
  if (!target.has_groups()) call.arguments = {number(tile.rows), number(tile.columns)};
  for (const std::int64_t size : {task.m, task.n, task.k, tiles_down, tiles_across}) pass(size);
  for (const MatmulTask::Operand& operand : {task.a, task.b}) {
    call.arguments.push_back(operand.address);
    pass(operand.depth_stride == 1 ? operand.line_stride : operand.depth_stride);
    pass(operand.batch_stride);
    if (std::ranges::count(call.reads, operand.address.slot) == 0) call.reads.push_back(operand.address.slot);
  }
  call.arguments.push_back({Argument::Kind::Address, 0, task.result_slot});
  call.writes = {task.result_slot};
  return call;
}

}  // namespace tenure::schedules
