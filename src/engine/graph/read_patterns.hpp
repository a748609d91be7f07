#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>

#include "compiler/ir/graph.hpp"
#include "compiler/ir/target.hpp"

// Takes the shapes and views behind a node, and returns the order that a reduction of it should have.

namespace tenure::graph {

/// How far the reads behind a value step along each of its axes, if all the elementwise work behind it is fused. They
/// follow from the recorded operations alone, and never from what has been evaluated, so they can decide the order of a
/// sum. Where they misjudge the memory, that only costs speed.
class ReadPatterns {
 public:
  /// Those of a value that is read from memory.
  static ReadPatterns packed(const Shape& shape);
  /// Those of a view of a value that has these patterns and the shape `source`.
  ReadPatterns viewed(const Shape& source, const Shape& shape, const ir::Layout& layout) const;
  /// Those of a reduction's result, if it is fused into its consumers.
  ReadPatterns reduced(const Shape& source, AxisMask axes, bool keeps_axes) const;

  /// Adds those of another operand. Axes are matched from the last, as in broadcasting.
  void add(const ReadPatterns& other) {
    has_gaps_ = has_gaps_ || other.has_gaps_;
    large_product_depth_ = std::max(large_product_depth_, other.large_product_depth_);
    for (const Pattern pattern : other.patterns_) {
      if (pattern == 0) return;
      add(pattern);
    }
  }

  /// If the value is an elementwise function of a product, or of a matrix of distances, that is too large to store
  /// without need: the terms of each of its sums. Otherwise 0.
  std::int64_t large_product_depth() const { return large_product_depth_; }
  void note_large_product(std::int64_t depth) {
    large_product_depth_ =
        static_cast<std::int32_t>(std::min<std::int64_t>(depth, std::numeric_limits<std::int32_t>::max()));
  }
  /// If a reduction combines each of many lines of one tensor with each of many lines of another: their numbers.
  std::optional<ir::ProductShape> paired_lines(const Shape& shape, AxisMask axes) const;

  /// The reduced axis that should be the innermost.
  std::size_t best_row_axis(const Shape& shape, AxisMask axes) const;
  /// For a Reduce or a Scan of an input with this shape.
  ir::ReductionOrder order_for(const ir::Operation& operation, const Shape& shape, const ir::Target& target) const;

  std::uint64_t hash() const;

 private:
  /// Two bits for each of the last 16 axes, the last axis lowest. Zero is a read that does not move.
  using Pattern = std::uint32_t;

  struct Cost;

  void add(Pattern pattern) {
    for (Pattern& known : patterns_) {
      if (known == 0) known = pattern;
      if (known == pattern) return;
    }
  }

  Cost cost_along(std::size_t axis, const Shape& shape, AxisMask reduced) const;
  std::size_t best_among(AxisMask candidates, const Shape& shape, AxisMask reduced) const;
  /// Whether a read does not run on from one line to the next, as in a slice of columns or a broadcast row. The lines
  /// lie along the last of `axes`, which must be two or more.
  bool breaks_between_lines(const Shape& shape, AxisMask axes) const;

  /// The first few different ones.
  std::array<Pattern, 4> patterns_{};
  /// Whether one of the reads skips elements between its innermost lines.
  bool has_gaps_ = false;
  std::int32_t large_product_depth_ = 0;
};

}  // namespace tenure::graph
