#pragma once

#include <functional>
#include <optional>
#include <span>

#include "compiler/math/field.hpp"
#include "compiler/schedules/point.hpp"

// The building blocks of reduction and scan schedules: they take a Reduce or Scan expression, and trace its identity,
// its combining step and its accumulators.

namespace tenure::schedules {

/// The state of a reduction after some elements.
struct Partial {
  tracing::Value value;
  /// Where the value was found; a literal unless the reducer finds positions.
  tracing::Value position = 0;

  /// Applies a function to the value, and to the position if there is one.
  Partial map(const std::function<tracing::Value(const tracing::Value&)>& function) const {
    return {function(value), position.is_literal() ? position : function(position)};
  }
};

/// The algebra of one Reduce or Scan expression. `combine` is commutative, and associative up to rounding, so a
/// schedule may choose any fixed order.
class Reducer {
 public:
  Reducer(const Region& region, ExprId id);

  ExprId id() const { return id_; }
  Partial identity(int lanes) const;
  /// The element at a point, in all its lanes.
  Partial element(Point& point) const;
  /// The same, with the identity in the lanes that are out of range.
  Partial masked_element(Point& point) const { return element_if(point.reduced_mask(), point); }
  Partial element_if(const tracing::Value& condition, Point& point) const;
  /// For a sum of products in a field: the two factors, each taken before its cast from the base field if it has one.
  const std::optional<std::pair<ExprId, ExprId>>& factors() const { return factors_; }
  Partial combine(const Partial& a, const Partial& b) const;
  /// Combines the lanes into a scalar.
  Partial fold_lanes(Partial partial) const;
  /// The value of the expression.
  tracing::Value result(const Partial& partial) const;

 private:
  const Expr* expr_;
  ExprId id_;
  DType value_dtype_;
  std::optional<DType> position_dtype_;
  std::optional<std::pair<ExprId, ExprId>> factors_;
};

std::vector<Reducer> reducers_of(const Region& region, const ExprList& reductions);

/// A Partial held in mutable variables, which starts as the identity. A sum of field products is reduced modulo the
/// prime only when it is read.
class Accumulator {
 public:
  /// For a sum of field products, `lanes` may be 1 even if vectors are added to it.
  Accumulator(const Reducer& reducer, int lanes);

  const Reducer& reducer() const { return reducer_; }
  Partial get() const;
  void add(const Partial& partial) const;
  /// These add the reducer's `element` at a point, or its `masked_element` at each of several.
  void add_element(Point& point) const;
  void add_masked_elements(std::span<Point> points) const;

 private:
  Reducer reducer_;
  /// Variables for the value and, if there is one, the position. A sum of field products uses `products_` instead.
  std::vector<tracing::Variable> variables_;
  std::optional<math::ProductSum> products_;
};

std::vector<Accumulator> accumulators_of(const Region& region, const ExprList& reductions, int lanes);

/// Whether any of the reductions is a floating sum or product, and so needs blocked summation.
bool sums_floats(const Region& region, const ExprList& reductions);

/// Visits `range` in blocks of `length` positions.
void for_each_block(const Frame& frame, const Range& range, const tracing::Value& length,
                    const std::function<void(const Range&)>& body);

/// Reduces over `range`, in blocks of `length` positions if the reductions sum floats. `add_range` adds the elements
/// of some range to some accumulators.
std::vector<Accumulator> accumulate(
    const Frame& frame, const ExprList& reductions, int lanes, const Range& range, const tracing::Value& length,
    const std::function<void(const Range&, const std::vector<Accumulator>&)>& add_range);

/// Partials in shared memory.
class PartialArray {
 public:
  /// For partials with the dtypes of `like`.
  PartialArray(const Partial& like, std::int64_t count);

  Partial load(const tracing::Value& index, int lanes = 1) const;
  void store(const tracing::Value& index, const Partial& partial, const tracing::Value& mask = true) const;

 private:
  tracing::Array values_;
  std::optional<tracing::Array> positions_;
};

}  // namespace tenure::schedules
