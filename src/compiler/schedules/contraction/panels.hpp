#pragma once

#include "compiler/schedules/contraction/product.hpp"

// On the CPU: packs operands into scratch memory, and multiplies them with a block of the result in registers. A
// *panel* is as many columns of the right operand as a block has, over one slab of the depth; a *strip* is a block's
// rows of the left.

namespace tenure::schedules {

/// Sets the rows and columns of a block: two vectors a row, in three quarters of the registers.
void choose_block(Tiling& tiling, DType dtype, bool is_dot, const ir::Target& target);

using RunBody = std::function<void(Point& point, const tracing::Value& position)>;
/// Visits a range of positions within `axes` in vectors. Without axes there is one position.
void for_each_run(const Point& start, const AxisList& axes, const Range& range, int lanes, const RunBody& body);

class Panels {
 public:
  /// The operand's lines have one axis at most.
  Panels(const Frame& frame, Operand operand, bool is_along_depth, int width, int max_columns);

  void pack(const Point& base, const Range& columns, const Range& steps) const;
  /// `column` is the first of a panel, and it and `step` count from the start of what was packed.
  tracing::Value read(std::size_t expr, const tracing::Value& column, const tracing::Value& step) const;

 private:
  tracing::Value index_of(const tracing::Value& column, const tracing::Value& step) const;

  Operand operand_;
  bool is_along_depth_;
  int width_;
  std::vector<tracing::Array> arrays_;
};

class Strips {
 public:
  Strips(const Frame& frame, Operand operand, bool is_along_depth, int height, int count = 1);

  /// Rows past the last are arbitrary.
  void pack(const Point& base, const tracing::Value& first_row, const Range& steps,
            const tracing::Value& strip = 0) const;
  tracing::Value read(std::size_t expr, int row, const tracing::Value& step, const tracing::Value& strip = 0) const;
  /// Fetches into the cache the part number `piece` of what `pack` will read, if that takes a step for each line.
  void prefetch(const Point& base, const tracing::Value& first_row, const Range& steps,
                const tracing::Value& piece) const;

 private:
  tracing::Value index_of(const tracing::Value& row, const tracing::Value& step, const tracing::Value& strip) const;

  Operand operand_;
  bool is_along_depth_;
  int height_;
  std::vector<tracing::Array> arrays_;
};

/// For each row of a block, the sum over `steps` of its `left` scalar times the `right` vector.
std::vector<tracing::Value> multiply_block(
    ir::Type type, int rows, const tracing::Value& steps,
    const std::function<tracing::Value(int row, const tracing::Value& step)>& left,
    const std::function<tracing::Value(const tracing::Value& step)>& right);

}  // namespace tenure::schedules
