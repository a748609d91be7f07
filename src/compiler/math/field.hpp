#pragma once

#include <vector>

#include "compiler/math/prime_field.hpp"
#include "compiler/trace/trace.hpp"

// Arithmetic in prime fields and their extensions: takes traced field elements, and traces integer operations.

namespace tenure::math {

/// The coefficients of an element as integer words, with the constant term first. A single word is an element of the
/// base field.
using FieldParts = std::vector<tracing::Value>;

/// Traces an elementwise op whose operands or result are field elements, in the word form that `represent` gives them.
/// An operand of any other dtype is a single value.
FieldParts field_operation(ir::Op op, DType from, ir::Type to, const FieldParts& a, const FieldParts& b);

// The declarations below work on values that still have a field dtype, before `represent`.

/// A residue as an element. Multiplying by one takes fewer instructions than a general product.
inline tracing::Value field_constant(DType dtype, std::uint64_t residue) {
  return tracing::constant_bits({dtype}, field_bits(field_of(dtype), residue));
}

/// The coefficients as elements of the base field, with the constant term first.
std::vector<tracing::Value> coefficients_of(const tracing::Value& x);
tracing::Value from_coefficients(const std::vector<tracing::Value>& coefficients, DType dtype);

/// Accumulates a sum of products with lazy reduction: it is reduced modulo the prime only when it is read.
class ProductSum {
 public:
  explicit ProductSum(ir::Type type);

  /// Each factor has the sum's dtype or that of its base field. A scalar sum adds all the lanes of vector factors.
  /// Adding four products in one call is cheapest.
  void add(const PrimeField::Products& products) const;
  tracing::Value get() const;

 private:
  ir::Type type_;
  PrimeField prime_;
  /// One unreduced sum for each coefficient.
  std::vector<std::vector<tracing::Variable>> sums_;
};

}  // namespace tenure::math
