#pragma once

#include <vector>

#include "compiler/math/prime_field.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {

/// The words of an element, with the constant term first. One word alone is an element of the base.
using FieldParts = std::vector<trace::Value>;

/// An elementwise op to or from a field, on the words that `represent` keeps. An operand of another dtype is one value.
FieldParts field_operation(ir::Op op, DType from, ir::Type to, const FieldParts& a, const FieldParts& b);

// The rest is for values that still have a field's dtype.

/// Elements of the base, with the constant term first.
std::vector<trace::Value> coefficients_of(const trace::Value& x);
trace::Value from_coefficients(const std::vector<trace::Value>& coefficients, DType dtype);

/// A sum of products in variables, which is reduced only when it is read.
class ProductSum {
 public:
  explicit ProductSum(ir::Type type);

  /// Each factor is of the sum's dtype or of its base. A scalar sum takes all the lanes of vectors. Four products at
  /// once cost least.
  void add(const PrimeField::Products& products) const;
  trace::Value get() const;

 private:
  ir::Type type_;
  PrimeField prime_;
  /// For each coefficient.
  std::vector<std::vector<trace::Variable>> sums_;
};

}  // namespace tenure::math
