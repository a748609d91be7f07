#pragma once

#include <optional>

#include "tenure/tensor.hpp"

// What only the prime fields and their extensions have, and their polynomials. See docs/fields.md and docs/proofs.md.

#pragma GCC visibility push(default)
namespace tenure {

/// Elements of the base along a new last axis, with the constant term first. For the base that axis has one.
Tensor coefficients(const Tensor& x);
/// The inverse of `coefficients`. By default the dtype is the extension of that of `x`; if it is given, `x` may hold
/// integers.
Tensor from_coefficients(const Tensor& x, std::optional<DType> dtype = std::nullopt);
/// Of a field: the canonical `uint32`s or `uint64`s, with an extension's coefficients along a new last axis. Any other
/// tensor is returned as it is.
Tensor canonical(const Tensor& x);

/// `x` to the powers from 0 to below `count`, along a new last axis.
Tensor powers(const Tensor& x, std::int64_t count);

/// Moves element `k` to the position whose bits are those of `k` in reverse. The extent is a power of two. It takes any
/// dtype.
Tensor bit_reverse(const Tensor& x, std::int64_t axis = -1);

struct NttOptions {
  std::int64_t axis = -1;
  /// Whether it undoes the transform with the same other options.
  bool inverse = false;
  /// A number, or a tensor of rank 0.
  Operand shift = 1;
  /// Whether the values are in bit-reversed order. The coefficients never are.
  bool bit_reversed = false;
};

/// The number-theoretic transform: at `k`, the polynomial with the coefficients `x` at `shift * w^k`, where
/// `w = generator^((modulus - 1) / n)`. The length `n` is a power of two.
Tensor ntt(const Tensor& x, const NttOptions& options = {});

struct ExtensionOptions {
  std::int64_t axis = -1;
  /// By default the field's generator.
  std::optional<Operand> shift = std::nullopt;
  /// Whether the result is in bit-reversed order.
  bool bit_reversed = false;
};

/// From a polynomial's values on the subgroup of their count, those on `shift` times the subgroup that is `blowup`
/// times as large.
Tensor low_degree_extension(const Tensor& x, std::int64_t blowup, const ExtensionOptions& options = {});

/// A polynomial is the table of its values along the last axis, where missing entries count as zero. Coordinate 0 of a
/// point is the index's most significant bit. The other axes are batches, and broadcast.
namespace mle {

/// Entry `i` is the product over `k` of `z[k]` where that bit of `i` is set, else of `1 - z[k]`.
Tensor partial_lagrange(const Tensor& z);
/// The dot product of the values with the point's table.
Tensor evaluate(const Tensor& values, const Tensor& point);

struct FixOptions {
  /// The value paired with the last entry of a table of odd length: one for all tables, or one for each. It takes the
  /// table's dtype.
  Operand padding = 0;
};

/// Entry `i` is `(1 - a) * v[2i] + a * v[2i + 1]`.
Tensor fix_last_variable(const Tensor& v, const Operand& a, const FixOptions& options = {});
/// Entry `i` is `v[2i] + b * v[2i + 1]`.
Tensor fold(const Tensor& v, const Operand& b);

}  // namespace mle
}  // namespace tenure
#pragma GCC visibility pop
