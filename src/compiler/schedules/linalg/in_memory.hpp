#pragma once

#include <memory>

#include "compiler/schedules/composite.hpp"

// The steps of large factorisations that are no matrix products. Each is a composite whose operands are packed and have
// one batch axis first. Inputs must be finite and of moderate size, or else the results are arbitrary.

namespace tenure::schedules::linalg {

using CompositePtr = std::shared_ptr<const Composite>;

/// Takes lower factors, (batch, n, n), and the next panel of the matrices, from its diagonal down, with what the
/// earlier columns take from it subtracted. It adds the panel's columns to the factors in place.
CompositePtr cholesky_panel(DType dtype, const Shape& shape);
/// The most columns of such a panel.
int cholesky_panel_side(DType dtype, const ir::Target& target);

/// These take the transposes of tall panels, (batch, n, m), and factor them in place. `lu_panel` also gives the n
/// pivots, and for each of the m rows the one that it came from. `qr_panel` also gives the n values of tau.
CompositePtr lu_panel(DType dtype, const Shape& shape);
CompositePtr qr_panel(DType dtype, const Shape& shape);

/// Takes pivots, (batch, r), and gives for each of `rows` rows the one that the swaps bring there.
CompositePtr row_sources(const Shape& pivots, std::int64_t rows);

/// Takes whole Hermitian matrices, and makes them tridiagonal with reflectors. It gives the matrices with the `v` of
/// reflector j in row j, from column j + 2 on; then n values each of the diagonal, the off-diagonal, and tau, of which
/// the last two end with an arbitrary one.
CompositePtr tridiagonalization(DType dtype, const Shape& shape);

// The eigenproblem of a diagonal matrix `d` plus `rho * z * z^T`, for divide and conquer. `d` ascends, `z` has length
// 1, and the whole matrix has a norm of about 1.

/// Takes `d`, `z` and `rho`. It sets to zero the elements of `z` that are negligible, or that a rotation of two close
/// elements of `d` removes. It gives the new `d` and `z`; then for each element the earlier one that it was rotated
/// with, or -1, and the rotation's cosine and sine.
CompositePtr deflation(DType dtype, const Shape& shape);
/// Takes the new `d` and `z`, and `rho`. For each element of `z` that is not zero, it gives the next eigenvalue above
/// that element of `d`, as the nearest element of `d` and the distance from it.
CompositePtr secular_roots(DType dtype, const Shape& shape);
/// Takes square matrices, and the last three results of `deflation`, and undoes those rotations on the rows in place.
CompositePtr row_rotations(DType dtype, const Shape& shape);

}  // namespace tenure::schedules::linalg
