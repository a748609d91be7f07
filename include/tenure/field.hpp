#pragma once

#include <optional>

#include "tenure/tensor.hpp"

// What only the prime fields and their extensions have, and multilinear polynomials. See docs/fields.md.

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
