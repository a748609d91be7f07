#pragma once

#include <optional>

#include "compiler/math/field.hpp"
#include "compiler/schedules/contraction/matmul.hpp"
#include "compiler/trace/trace.hpp"

// What the two schedules of a matrix product share.

namespace tenure::kernels {

/// All that is compiled in.
struct MatmulTuning {
  DType dtype = float32;
  DType index = int64;
  /// A group computes a tile of the result. For the loop schedule that is an argument, and these are a block of it.
  int tile_rows = 0;
  int tile_columns = 0;
  /// The steps along the inner axis that are taken at a time.
  int depth = 0;
  /// The items along each side of a tile, or 1 for the loop schedule.
  int side = 1;
  /// Whether neighbours along the inner axis are neighbours in memory.
  bool a_runs_deep = false;
  bool b_runs_deep = false;
  bool stores_vectors = false;
};

/// A sum of products, in variables.
class Total {
 public:
  explicit Total(const dsl::Value& start) : plain_(start) {
    if (is_field(start.dtype())) unreduced_.emplace(ir::Type{start.dtype(), start.lanes()});
  }

  void add(const dsl::Value& a, const dsl::Value& b) const {
    if (unreduced_) return unreduced_->add({{a, b}});
    const dsl::Value sum = plain_.get();
    plain_.set(is_float(sum.dtype()) ? multiply_add(a, b, sum) : a * b + sum);
  }

  dsl::Value get() const { return unreduced_ ? plain_.get() + unreduced_->get() : plain_.get(); }

 private:
  dsl::Variable plain_;
  std::optional<math::ProductSum> unreduced_;
};

/// One matrix of an operand. Reads are clamped into it, so that none needs a mask.
struct Lines {
  /// Declares the operand's arguments.
  Lines(const MatmulTuning& tuning, bool runs_deep, const dsl::Value& matrix, const dsl::Value& count,
        const dsl::Value& length)
      : array(dsl::Array::input(tuning.dtype)), runs_deep(runs_deep), last_line(count - 1), last_step(length - 1) {
    const dsl::Value leading_stride = dsl::scalar_argument(tuning.index);
    line_stride = runs_deep ? leading_stride : 1;
    depth_stride = runs_deep ? 1 : leading_stride;
    start = matrix * dsl::scalar_argument(tuning.index);
  }

  dsl::Value offset_of(const dsl::Value& line) const { return start + lesser(line, last_line) * line_stride; }
  dsl::Value load(const dsl::Value& offset, const dsl::Value& step) const {
    return array.load(offset + lesser(step, last_step) * depth_stride);
  }

  dsl::Array array;
  bool runs_deep;
  dsl::Value last_line;
  dsl::Value last_step;
  dsl::Value line_stride;
  dsl::Value depth_stride;
  dsl::Value start;
};

/// The kernel's arguments, and its group's tile.
struct Product {
  Product(const MatmulTuning& tuning, const dsl::Value& tile_rows, const dsl::Value& tile_columns)
      : m(dsl::scalar_argument(tuning.index)),
        n(dsl::scalar_argument(tuning.index)),
        k(dsl::scalar_argument(tuning.index)),
        tiles_down(dsl::scalar_argument(tuning.index)),
        tiles_across(dsl::scalar_argument(tuning.index)),
        group(dsl::group_id(tuning.index)),
        matrix(group / tiles_across / tiles_down),
        first_row(group / tiles_across % tiles_down * tile_rows),
        first_column(group % tiles_across * tile_columns),
        a(tuning, tuning.a_runs_deep, matrix, m, k),
        b(tuning, tuning.b_runs_deep, matrix, n, k),
        result(dsl::Array::output(tuning.dtype)) {}

  dsl::Value result_index(const dsl::Value& row, const dsl::Value& column) const {
    return (matrix * m + row) * n + column;
  }

  dsl::Value m, n, k;
  dsl::Value tiles_down, tiles_across;
  dsl::Value group;
  dsl::Value matrix;
  dsl::Value first_row, first_column;
  Lines a, b;
  dsl::Array result;
};

struct TileShape {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// The loop schedule. Its kernel takes the tile's rows and columns before the arguments of `Product`.
TileShape tune_matmul_loops(MatmulTuning& tuning, const MatmulTask& task, const ir::Target& target);
void trace_matmul_loops(const MatmulTuning& tuning);

}  // namespace tenure::kernels
