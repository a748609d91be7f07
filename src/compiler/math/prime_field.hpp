#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "base/field.hpp"
#include "compiler/trace/value.hpp"

// Takes traced integer words, and traces their modular addition, multiplication and reduction.

namespace tenure::math {

/// Arithmetic modulo a prime, on elements as they are kept in memory: unsigned words below the modulus.
class PrimeField {
 public:
  using Value = tracing::Value;
  using Products = std::vector<std::pair<Value, Value>>;
  /// A sum of fewer than 2^32 products that has not been reduced yet, held in one or more `uint64`s. An empty vector is
  /// the empty sum.
  using Unreduced = std::vector<Value>;

  /// `dtype` is a prime field or an extension of one.
  explicit PrimeField(DType dtype) : field_(field_of(dtype)) {}

  const Field& field() const { return field_; }
  Value constant(std::uint64_t integer, int lanes = 1) const;
  /// Takes any integer dtype, or bool.
  Value from_integer(const Value& integer) const;
  Value to_integer(const Value& x) const;

  Value add(const Value& a, const Value& b) const;
  Value subtract(const Value& a, const Value& b) const;
  Value negate(const Value& x) const { return subtract(constant(0), x); }
  Value multiply(const Value& a, const Value& b) const;

  Unreduced zero_sum(int lanes) const;
  /// `sum` must be empty, `zero_sum`, or the result of accumulating onto `zero_sum`.
  Unreduced accumulate(Unreduced sum, const Products& products) const;
  Value reduce(const Unreduced& sum) const;

 private:
  /// `x` times a residue that is known while tracing, if that has a shorter form than a general product.
  std::optional<Value> scaled(const Value& x, std::uint64_t factor) const;
  /// Shoup's product with a scalar residue. `fraction` is that times 2^32 over the modulus, rounded down.
  Value shoup_product(const Value& x, const Value& factor, const Value& fraction) const;
  /// In Montgomery form: a congruent word below twice the modulus, which may spare the last step that made `x`.
  Value before_reduction(const Value& x) const;
  /// The residue that `x` holds, if it is a constant.
  std::optional<std::uint64_t> known_residue(const Value& x) const;
  /// `x` is below twice the modulus.
  Value below_modulus(const Value& x) const;
  /// Partly reduces a `uint64`: returns a congruent one to which at least two more products can be added without
  /// overflow (four in the current fields).
  Value trimmed(const Value& sum) const;

  const Field& field_;
};

}  // namespace tenure::math
