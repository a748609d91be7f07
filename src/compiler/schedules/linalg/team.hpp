#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "compiler/schedules/linalg/numbers.hpp"
#include "compiler/trace/trace.hpp"

// The items that work on one matrix together, and the matrices that they share. A factorisation is written once in
// these terms. It then runs in one item's registers, in the lanes of the CPU's vectors with a matrix in each lane, in
// shared memory, or on a panel in the device's memory. Indices are `int32`, or literals.

namespace tenure::schedules::linalg {

using Values = std::vector<Value>;

/// A handle: copies are the same matrix. A vector is a matrix of one column.
class Matrix {
 public:
  /// In registers. An index that is no literal costs a select for each element that it could mean.
  Matrix(ir::Type type, int rows, int columns);
  /// In an array, column by column. Each element takes `lanes` places, and an index may then differ between lanes.
  Matrix(const tracing::Array& array, Value first, Value rows, Value columns, Value column_stride, int lanes = 1);

  DType dtype() const { return type_.dtype; }
  const Value& rows() const { return rows_; }
  const Value& columns() const { return columns_; }

  Value operator()(const Value& row, const Value& column = 0) const;
  void set(const Value& row, const Value& column, const Value& value) const;
  void set(const Value& row, const Value& value) const { set(row, 0, value); }

 private:
  Value place_of(const Value& row, const Value& column) const;
  /// Visits the registers that the indices could mean, with the condition that they do.
  void for_each_candidate(const Value& row, const Value& column,
                          const std::function<void(const tracing::Variable&, const Value&)>& visit) const;

  ir::Type type_;
  Value rows_;
  Value columns_;
  std::vector<tracing::Variable> registers_;
  std::optional<tracing::Array> array_;
  Value first_;
  Value column_stride_;
};

/// A row or a column that `width` neighbouring items work on.
struct Line {
  Value index;
  /// If not, the items only take part in exchanges, and `index` is that of some other line.
  Value is_valid = true;
};

/// A half-open range of indices.
struct Span {
  Value begin;
  Value end;
};

class Team {
 public:
  struct Shape {
    /// The items along a line, which are at most a subgroup, and the lines at a time. Both are powers of two.
    int width = 1;
    int height = 1;
    /// The teams of a group.
    int count = 1;
    /// On the CPU: the matrices that the team's one item handles at once.
    int lanes = 1;
    /// How many steps of a loop issue their loads before any is used.
    int loads_in_flight = 1;
    /// Whether all indices are literals, and matrices are in registers.
    bool is_unrolled = false;

    int size() const { return width * height; }
    int group_size() const { return size() * count; }
  };

  using Body = std::function<void(const Value& index)>;
  /// Gives the new total.
  using Step = std::function<Value(const Value& total, const Value& index)>;
  /// Must be commutative and associative.
  using Combine = std::function<Values(const Values&, const Values&)>;
  using Compute = std::function<Values(const Value& index)>;
  using Store = std::function<void(const Value& index, const Values& values)>;

  explicit Team(const Shape& shape);

  const Shape& shape() const { return shape_; }
  /// The team's place in its group.
  const Value& number() const { return number_; }
  Value constant(DType dtype, const Value& literal) const { return literal.as({dtype, shape_.lanes}); }
  /// A new matrix on chip, with unspecified elements.
  Matrix matrix(DType dtype, int rows, int columns = 1) const;
  /// The shared memory that such a matrix takes in a group.
  static std::int64_t matrix_bytes(const Shape& shape, DType dtype, int rows, int columns = 1);

  /// Waits for the other items, which then see what each has written. All items of the group must reach this,
  /// `combine`, `sum`, `repeat_while`, and with a width over 1 also `each_line`.
  void sync() const;

  // One item's loops.
  void loop(const Span& span, const Body& body) const;
  Value fold(const Span& span, const Value& start, const Step& step) const;
  /// Runs `sweep` until it gives false for all matrices of the group, and at most so many times.
  void repeat_while(int most, const std::function<Value()>& sweep) const;

  // Loops that are spread over all items.
  void each(const Span& span, const Body& body) const;
  /// The same, where no step reads what another writes.
  void update(const Span& span, const Compute& compute, const Store& store) const;
  /// Gives every item the total.
  Value sum(const Span& span, DType dtype, const Step& step) const;
  /// Combines the values of all items, and gives each the result.
  Values combine(Values own, const Combine& combine) const {
    return combine_within(std::move(own), combine, shape_.size());
  }
  void once(const tracing::Block& body) const { tracing::if_then(item_ == 0, body); }

  // Loops over lines, and along one. An item meets the same indices in every loop over one span.
  void each_line(const Span& lines, const std::function<void(const Line&)>& body) const;
  /// The same, but all items make the same number of steps, so that `body` may call `sync`.
  void each_line_together(const Span& lines, const std::function<void(const Line&)>& body) const;
  void update_along(const Line& line, const Span& span, const Compute& compute, const Store& store) const;
  /// Combines the values of the line's items.
  Values combine_along(Values own, const Combine& combine) const;
  Value sum_along(const Line& line, const Span& span, DType dtype, const Step& step) const;
  /// An item's own share of a total along a line.
  Values fold_along(const Line& line, const Span& span, const Values& start,
                    const std::function<Values(const Values& totals, const Value& index)>& step) const;
  void once_along(const Line& line, const tracing::Block& body) const {
    tracing::if_then(line.is_valid & (x_ == 0), body);
  }

 private:
  /// Visits every `step`th index from `offset` on, `count` at a time. Those past the end are not valid.
  void in_batches(const Span& span, const Value& offset, int step, int count,
                  const std::function<void(const std::vector<Line>&)>& body) const;
  void update(const Span& span, const Value& offset, int step, const Compute& compute, const Store& store) const;
  Values fold(const Span& span, const Value& offset, int step, const Values& start,
              const std::function<Values(const Values&, const Value&)>& add) const;
  Values combine_within(Values own, const Combine& combine, int item_count) const;

  Shape shape_;
  Value number_ = 0;
  /// The item's place in the team, along a line, and among the lines.
  Value item_ = 0;
  Value x_ = 0;
  Value y_ = 0;
};

/// Adds each of the values.
Values add_each(const Values& a, const Values& b);

}  // namespace tenure::schedules::linalg
