#pragma once

#include <utility>
#include <vector>

#include "base/field.hpp"
#include "compiler/trace/value.hpp"

namespace tenure::math {

/// Arithmetic modulo a prime, on elements as they are kept in memory: unsigned words below the modulus.
class PrimeField {
 public:
  using Value = trace::Value;
  using Products = std::vector<std::pair<Value, Value>>;
  /// A sum of fewer than 2^32 products that is not reduced yet, in some `uint64`s. With none it is empty.
  using Unreduced = std::vector<Value>;

  /// Of a base or an extension.
  explicit PrimeField(DType dtype) : field_(field_of(dtype)) {}

  const Field& field() const { return field_; }
  Value constant(std::uint64_t integer, int lanes = 1) const;
  /// Of any integer dtype, or bool.
  Value from_integer(const Value& integer) const;
  Value to_integer(const Value& x) const;

  Value add(const Value& a, const Value& b) const;
  Value subtract(const Value& a, const Value& b) const;
  Value negate(const Value& x) const { return subtract(constant(0), x); }
  Value multiply(const Value& a, const Value& b) const { return reduce(accumulate({}, {{a, b}})); }

  Unreduced zero_sum(int lanes) const;
  /// `sum` is empty, `zero_sum`, or what followed from that.
  Unreduced accumulate(Unreduced sum, const Products& products) const;
  Value reduce(const Unreduced& sum) const;

 private:
  /// `x` is below twice the modulus.
  Value below_modulus(const Value& x) const;
  /// Of a `uint64`, a congruent one that leaves room for two products at least; in the fields so far, for four.
  Value trimmed(const Value& sum) const;

  const Field& field_;
};

}  // namespace tenure::math
