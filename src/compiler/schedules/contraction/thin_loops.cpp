#include "compiler/schedules/contraction/thin_loops.hpp"

#include "compiler/schedules/contraction/panels.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;

DType dtype_of(const ThinTask& task) { return task.base.frame().region().exprs[task.product.sum.value()].dtype; }
Value row_count(const ThinTask& task) { return task.base.frame().count(task.product.left.lines); }

/// Copies `rows` rows of the left operand over `steps`, each followed by a vector of zeros. Rows past the last repeat
/// it.
void pack_rows(const ThinTask& task, const Array& packed, const Value& pitch, const Value& rows, const Range& steps,
               int lanes) {
  const Operand& left = task.product.left;
  const ir::Type type{dtype_of(task), lanes};
  tracing::for_range(int64, 0, rows, 1, [&](const Value& row) {
    const Value start = row * pitch - steps.begin;
    for_each_run(
        task.base.at(left.lines, lesser(row, row_count(task) - 1)), left.depth, steps, lanes,
        [&](Point& point, const Value& step) { packed.store(start + step, point.value(left.exprs[0]).as(type)); });
    packed.store(start + steps.end, Value(0).as(type));
  });
}

void prefetch_right(const ThinTask& task, const Point& point, std::size_t axis, int steps) {
  for (const std::size_t access : reads_behind(point.frame().region(), task.product.right.exprs))
    point.prefetch(access, axis, steps);
}

}  // namespace

void multiply_along_depth(const ThinTask& task, int block_rows, int block_columns) {
  const Operand& right = task.product.right;
  const int lanes = tracing::current_target().vector_bytes / static_cast<int>(itemsize(dtype_of(task)));
  const ir::Type type{dtype_of(task), lanes};
  // An odd number of cache lines keeps the rows in different sets.
  const Value pitch = ((task.depth.end - task.depth.begin + 31) / 16 | 1) * 16;
  const Array packed = Array::shared(type.dtype, max_thin_side * (max_chunk_depth + 64));
  const Value rows = (row_count(task) + (block_rows - 1)) / block_rows * block_rows;
  pack_rows(task, packed, pitch, rows, task.depth, lanes);

  tracing::for_range(int64, task.columns.begin, task.columns.end, block_columns, [&](const Value& first_column) {
    tracing::for_range(int64, 0, rows, block_rows, [&](const Value& first_row) {
      std::vector<Total> totals;
      while (std::ssize(totals) < block_rows * block_columns) totals.emplace_back(type);
      const auto add = [&](const Point& run, const Value& step) {
        std::vector<Value> columns;
        for (int column = 0; column < block_columns; ++column) {
          Point point = run.at(right.lines, lesser(first_column + column, task.columns.end - 1));
          if (!right.lines.empty()) prefetch_right(task, point, right.lines.back(), block_columns);
          columns.push_back(select(point.mask(), point.value(right.exprs[0]).as(type), 0));
        }
        auto total = totals.begin();
        for (int row = 0; row < block_rows; ++row) {
          const Value left = packed.load_run((first_row + row) * pitch + step - task.depth.begin, lanes);
          for (const Value& column : columns) (total++)->add(left, column);
        }
      };
      const auto run_at = [&](const Value& step) {
        return task.base.at(right.depth, step).across(right.depth.back(), lanes);
      };
      const Value whole = task.depth.end - ((task.depth.end - task.depth.begin) & (lanes - 1));
      tracing::for_range(int64, task.depth.begin, whole, lanes, [&](const Value& step) { add(run_at(step), step); });
      tracing::if_then(whole < task.depth.end, [&] { add(run_at(whole).only_first(task.depth.end - whole), whole); });
      for (int at = 0; at < std::ssize(totals); ++at) {
        task.sums.store(
            (first_row + at / block_columns) * task.pitch + first_column - task.columns.begin + at % block_columns,
            fold_lanes(totals[static_cast<std::size_t>(at)].get(), std::plus()));
      }
    });
  });
}

void multiply_along_columns(const ThinTask& task, int width) {
  // So many lines of the right operand are read side by side, and share each load and store of a sum.
  constexpr int steps_at_once = 4;
  constexpr int lanes = 16;
  constexpr int packed_pitch = slab_depth + 2 * lanes;
  const Operand& right = task.product.right;
  const ir::Type type{dtype_of(task), width};
  const Array packed = Array::shared(type.dtype, max_thin_side * packed_pitch);
  const Array slab_sums = Array::shared(type.dtype, max_thin_side * (max_thin_columns + 64));
  const auto for_each_sum = [&](const std::function<void(const Value& index)>& body) {
    tracing::for_range(int64, 0, row_count(task), 1, [&](const Value& row) {
      tracing::for_range(int64, row * task.pitch, row * task.pitch + task.columns.end - task.columns.begin, width,
                         body);
    });
  };

  tracing::for_range(int64, task.depth.begin, task.depth.end, slab_depth, [&](const Value& first_step) {
    const Value end_step = lesser(first_step + slab_depth, task.depth.end);
    pack_rows(task, packed, packed_pitch, row_count(task), {first_step, end_step}, lanes);
    for_each_sum([&](const Value& index) { slab_sums.store(index, Value(0).as(type)); });
    const auto add = [&](const Value& step, int count) {
      for_each_run(task.base, right.lines, task.columns, width, [&](Point& run, const Value& column) {
        std::vector<Value> lines;
        for (int turn = 0; turn < count; ++turn) {
          Point point = run.at(right.depth, step + turn);
          prefetch_right(task, point, right.depth.back(), 2 * steps_at_once);
          lines.push_back(point.value(right.exprs[0]).as(type));
        }
        tracing::for_range(int64, 0, row_count(task), 1, [&](const Value& row) {
          const Value index = row * task.pitch + column - task.columns.begin;
          Value sum = slab_sums.load_run(index, width);
          for (int turn = 0; turn < count; ++turn)
            sum = multiply_add(packed.load(row * packed_pitch + step - first_step + turn),
                               lines[static_cast<std::size_t>(turn)], sum);
          slab_sums.store(index, sum);
        });
      });
    };
    const Value whole = end_step - ((end_step - first_step) & (steps_at_once - 1));
    tracing::for_range(int64, first_step, whole, steps_at_once, [&](const Value& step) { add(step, steps_at_once); });
    tracing::for_range(int64, whole, end_step, 1, [&](const Value& step) { add(step, 1); });
    for_each_sum([&](const Value& index) {
      const Value sum = slab_sums.load_run(index, width);
      task.sums.store(index, select(first_step > task.depth.begin, sum + task.sums.load_run(index, width), sum));
    });
  });
}

}  // namespace tenure::schedules
