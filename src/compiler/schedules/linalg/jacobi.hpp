#pragma once

#include <optional>

#include "compiler/schedules/linalg/team.hpp"

// Jacobi's methods. A sweep rotates every pair of columns once, in rounds of pairs that share no column. The number of
// sweeps is bounded, whatever the elements are.

namespace tenure::schedules::linalg {

/// The largest element must be about two to this power. That leaves room for fourth powers, of it and of elements that
/// are smaller by the square of the precision.
inline int jacobi_exponent(DType dtype) { return Precision(dtype).max_exponent / 5; }

/// Rotates a whole Hermitian matrix from both sides until its diagonal holds its eigenvalues. The columns of `vectors`
/// get the same rotations.
void diagonalize(const Team& team, const Matrix& a, const std::optional<Matrix>& vectors);

/// Rotates the columns of `a`, and of `vectors` with them, until they are orthogonal or negligible.
void orthogonalize_columns(const Team& team, const Matrix& a, const std::optional<Matrix>& vectors);

/// Sets `order(k)` to the position of the `k`th smallest key. `key` must never be NaN.
void sort_positions(const Team& team, const std::function<Value(const Value&)>& key, const Matrix& order);

}  // namespace tenure::schedules::linalg
