#pragma once

#include <optional>

#include "compiler/math/field.hpp"
#include "compiler/schedules/contraction/matmul.hpp"
#include "compiler/trace/trace.hpp"

// What the GPU and CPU matmul schedules share: the tuning, the kernel's arguments, and the accumulators.

namespace tenure::schedules {

/// The choices that are compiled into the kernel.
struct MatmulTuning {
  DType dtype = float32;
  DType index = int64;
  /// The size of the result tile that a group computes. In the loop schedule the tile's size is a kernel argument, and
  /// these give the size of a register block.
  int tile_rows = 0;
  int tile_columns = 0;
  /// How many steps along the inner (k) axis are taken at a time.
  int depth = 0;
  /// The items along each side of a tile, or 1 for the loop schedule.
  int side = 1;
  /// Whether each operand is contiguous along the inner (k) axis.
  bool a_is_k_contiguous = false;
  bool b_is_k_contiguous = false;
  bool stores_vectors = false;
};

/// An accumulator for a sum of products.
class Total {
 public:
  explicit Total(const tracing::Value& start) : plain_(start) {
    if (is_field(start.dtype())) unreduced_.emplace(ir::Type{start.dtype(), start.lanes()});
  }

  void add(const tracing::Value& a, const tracing::Value& b) const {
    if (unreduced_) return unreduced_->add({{a, b}});
    const tracing::Value sum = plain_.get();
    plain_.set(is_float(sum.dtype()) ? multiply_add(a, b, sum) : a * b + sum);
  }

  tracing::Value get() const { return unreduced_ ? plain_.get() + unreduced_->get() : plain_.get(); }

 private:
  tracing::Variable plain_;
  std::optional<math::ProductSum> unreduced_;
};

/// One matrix of an operand. Indices are clamped to it, so that no load needs a mask.
struct Lines {
  /// Declares the operand's arguments.
  Lines(const MatmulTuning& tuning, bool is_k_contiguous, const tracing::Value& matrix, const tracing::Value& count,
        const tracing::Value& length)
      : array(tracing::Array::input(tuning.dtype)),
        is_k_contiguous(is_k_contiguous),
        last_line(count - 1),
        last_step(length - 1) {
    const tracing::Value leading_stride = tracing::scalar_argument(tuning.index);
    line_stride = is_k_contiguous ? leading_stride : 1;
    depth_stride = is_k_contiguous ? 1 : leading_stride;
    start = matrix * tracing::scalar_argument(tuning.index);
  }

  tracing::Value offset_of(const tracing::Value& line) const { return start + lesser(line, last_line) * line_stride; }
  tracing::Value load(const tracing::Value& offset, const tracing::Value& step) const {
    return array.load(offset + lesser(step, last_step) * depth_stride);
  }

  tracing::Array array;
  bool is_k_contiguous;
  tracing::Value last_line;
  tracing::Value last_step;
  tracing::Value line_stride;
  tracing::Value depth_stride;
  tracing::Value start;
};

/// The kernel's arguments, and its group's tile.
struct Product {
  Product(const MatmulTuning& tuning, const tracing::Value& tile_rows, const tracing::Value& tile_columns)
      : m(tracing::scalar_argument(tuning.index)),
        n(tracing::scalar_argument(tuning.index)),
        k(tracing::scalar_argument(tuning.index)),
        tiles_down(tracing::scalar_argument(tuning.index)),
        tiles_across(tracing::scalar_argument(tuning.index)),
        group(tracing::group_id(tuning.index)),
        matrix(group / tiles_across / tiles_down),
        first_row(group / tiles_across % tiles_down * tile_rows),
        first_column(group % tiles_across * tile_columns),
        a(tuning, tuning.a_is_k_contiguous, matrix, m, k),
        b(tuning, tuning.b_is_k_contiguous, matrix, n, k),
        result(tracing::Array::output(tuning.dtype)) {}

  tracing::Value result_index(const tracing::Value& row, const tracing::Value& column) const {
    return (matrix * m + row) * n + column;
  }

  tracing::Value m, n, k;
  tracing::Value tiles_down, tiles_across;
  tracing::Value group;
  tracing::Value matrix;
  tracing::Value first_row, first_column;
  Lines a, b;
  tracing::Array result;
};

struct TileShape {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// The loop schedule. Its kernel takes the tile's rows and columns before the arguments of `Product`.
TileShape tune_matmul_loops(MatmulTuning& tuning, const MatmulTask& task, const ir::Target& target);
void trace_matmul_loops(const MatmulTuning& tuning);

}  // namespace tenure::schedules
