#pragma once

#include "compiler/schedules/linalg/team.hpp"

// Cholesky's and Gauss's eliminations, and substitution. Each works in place, starts from a matrix that all items see,
// and leaves one. Every element is made by one dot product, so that a step reads much and writes little.

namespace tenure::schedules::linalg {

/// Replaces the lower triangle by its Cholesky factor. Gives whether the matrix is positive definite.
Value factor_cholesky(const Team& team, const Matrix& a);

/// LU factors with partial pivoting, as LAPACK stores them, of the first `steps` columns. Any further columns are
/// swapped and eliminated too. Row `j` was swapped with row `pivots(j)`.
void factor_lu(const Team& team, const Matrix& a, const Value& steps, const Matrix& pivots);

/// The row that those swaps bring to `row`.
Value source_of_row(const Team& team, const Matrix& pivots, const Value& row);

struct Triangle {
  bool is_lower = false;
  /// Whether the diagonal is taken to be ones.
  bool is_unit = false;
};

/// Replaces some columns of `b` by the solutions for a triangle of `a`, which has as many rows.
void substitute(const Team& team, const Matrix& a, Triangle triangle, const Matrix& b, const Span& columns);

/// Whether none of the first `count` elements of the diagonal is zero.
Value has_full_diagonal(const Team& team, const Matrix& a, const Value& count);

}  // namespace tenure::schedules::linalg
