#pragma once

#include "library/linalg/problems.hpp"

// Factorisations of matrices that do not fit on chip. Each is a vendor's routine where one suits, and else a blocked
// algorithm: its panels are kernels, and the rest is matrix products. All tensors here have one batch axis.

namespace tenure::linalg {

/// It keeps NaNs, infinities and extreme scales away from the functions below.
Tensors compute_large(const Problem& problem, const Tensors& inputs);

/// Reads the lower triangle. The factor is arbitrary above its diagonal. Also gives whether each matrix failed.
Tensors large_cholesky(const Tensor& a);
/// The packed factors and the pivots.
Tensors large_lu(const Tensor& a);
/// For each of `rows` rows, the one that the pivots' swaps bring there.
Tensor sources_of_rows(const Tensor& pivots, std::int64_t rows);
Tensor large_substitute(const Tensor& a, Triangle triangle, const Tensor& b);

/// Householder's reflectors below the diagonal and R above, and the taus.
Tensors large_reflectors(const Tensor& a);
/// The same for any elements. A matrix that is not finite gives NaNs.
Tensors guarded_reflectors(const Tensor& a);
/// The first `width` columns of their product.
Tensor form_q(const Tensor& reflectors, const Tensor& taus, std::int64_t width);
/// That product times `x`.
Tensor multiply_by_q(const Tensor& reflectors, const Tensor& taus, const Tensor& x);

/// Reads the lower triangle. Gives the eigenvalues, and the eigenvectors if they are wanted.
Tensors large_eigh(const Tensor& a, bool wants_vectors);
/// The same for real tridiagonal matrices, from their diagonals and the n - 1 elements beside those.
Tensors tridiagonal_eigh(const Tensor& diagonal, const Tensor& beside, bool wants_vectors);
/// The results of `Problem::Kind::Svd`. Only a routine takes a matrix that is not square.
Tensors large_svd(const Tensor& a, std::int64_t width);

}  // namespace tenure::linalg
