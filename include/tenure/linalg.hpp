#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tenure/manipulation.hpp"
#include "tenure/matmul.hpp"

// Linear algebra on the matrices in the last two axes. Any other axes are a batch, and broadcast. Integers are computed
// as `float64`. A matrix with a NaN or an infinity gives NaNs. A matrix that is singular, or not positive definite, is
// a LinAlgError when a result that depends on it is read. See docs/linalg.md.

#pragma GCC visibility push(default)
namespace tenure::linalg {

// Systems of equations.

/// `x` such that `a @ x == b`. A `b` of one axis is a vector, and any other holds matrices.
Tensor solve(const Tensor& a, const Tensor& b);
Tensor inv(const Tensor& x);

struct TriangularOptions {
  /// Whether to solve for `a` itself (0), its transpose (1) or its conjugate transpose (2).
  std::int64_t trans = 0;
  /// Which triangle of `a` is read.
  bool lower = false;
  /// Whether its diagonal is taken to be ones.
  bool unit_diagonal = false;
};

Tensor solve_triangular(const Tensor& a, const Tensor& b, const TriangularOptions& options = {});

/// As SciPy's: U, with the unit triangle L below it. Row `i` was swapped with row `piv[i]`.
struct LuResult {
  Tensor lu;
  Tensor piv;
};

/// A singular matrix has factors too.
LuResult lu_factor(const Tensor& x);

struct LuSolveOptions {
  std::int64_t trans = 0;
};

Tensor lu_solve(const LuResult& factors, const Tensor& b, const LuSolveOptions& options = {});

struct LstsqOptions {
  /// Singular values up to this times the largest count as zero. By default it is the precision times the longer side,
  /// or in single precision times the binary logarithm of the matrix's size.
  std::optional<double> rcond = std::nullopt;
};

struct LstsqResult {
  Tensor x;
  /// The squared norm of each column of `b - a @ x`. As in NumPy, it is empty for a single matrix unless that is tall
  /// and of full rank, which the call waits to know.
  Tensor residuals;
  Tensor rank;
  Tensor s;
};

/// The `x` of least norm among those that minimise the norm of `b - a @ x`.
LstsqResult lstsq(const Tensor& a, const Tensor& b, const LstsqOptions& options = {});

struct PinvOptions {
  /// Singular values up to this times the largest count as zero. By default it is the longer side times the precision.
  std::optional<Operand> rtol = std::nullopt;
  bool hermitian = false;
};

Tensor pinv(const Tensor& x, const PinvOptions& options = {});

/// `x` such that `tensordot(a, x, x.ndim()) == b`, after `axes` of `a` are moved to its end.
Tensor tensorsolve(const Tensor& a, const Tensor& b, const std::optional<Shape>& axes = std::nullopt);
/// The inverse for `tensordot` over `ind` axes.
Tensor tensorinv(const Tensor& a, std::int64_t ind = 2);

/// Waits for the factorisations behind `x`, and throws now what reading it would. It leaves a streamed `x` alone.
void check(const Tensor& x);

// Decompositions.

struct CholeskyOptions {
  /// Whether to read the upper triangle, and give the upper factor.
  bool upper = false;
};

Tensor cholesky(const Tensor& x, const CholeskyOptions& options = {});

struct QrOptions {
  /// "reduced" or "complete". With "r", Q has no columns. With "raw", the two are NumPy's `h` and `tau`.
  std::string mode = "reduced";
};

struct QrResult {
  Tensor Q;
  Tensor R;
};

QrResult qr(const Tensor& x, const QrOptions& options = {});

struct EighOptions {
  /// The triangle that is read: "L" or "U".
  std::string UPLO = "L";
};

/// The eigenvectors are columns.
struct EighResult {
  Tensor eigenvalues;
  Tensor eigenvectors;
};

/// For Hermitian matrices. The eigenvalues ascend.
EighResult eigh(const Tensor& x, const EighOptions& options = {});
Tensor eigvalsh(const Tensor& x, const EighOptions& options = {});

struct EigResult {
  Tensor eigenvalues;
  Tensor eigenvectors;
};

/// For any square matrices. These two run in LAPACK on the host, and give complex results on the device of `x`. A
/// matrix that is not finite is a LinAlgError.
EigResult eig(const Tensor& x);
Tensor eigvals(const Tensor& x);

struct SvdOptions {
  bool full_matrices = true;
  /// Whether to read only the lower triangle of a Hermitian matrix, which takes less time.
  bool hermitian = false;
};

struct SvdResult {
  Tensor U;
  Tensor S;
  Tensor Vh;
};

/// The singular values descend.
SvdResult svd(const Tensor& x, const SvdOptions& options = {});

struct SvdvalsOptions {
  bool hermitian = false;
};

Tensor svdvals(const Tensor& x, const SvdvalsOptions& options = {});

// Numbers that describe a matrix.

Tensor det(const Tensor& x);

struct SlogdetResult {
  Tensor sign;
  Tensor logabsdet;
};

SlogdetResult slogdet(const Tensor& x);

struct RankOptions {
  /// Singular values up to `tol`, or else up to `rtol` times the largest, count as zero. The default is that of `pinv`.
  std::optional<Operand> tol = std::nullopt;
  bool hermitian = false;
  std::optional<Operand> rtol = std::nullopt;
};

/// A matrix that is not finite is a LinAlgError.
Tensor matrix_rank(const Tensor& x, const RankOptions& options = {});

/// The order of a norm: a number, "fro" or "nuc".
struct Order {
  Order(double number) : value(number) {}
  template <std::integral T>
  Order(T number) : value(static_cast<double>(number)) {}
  Order(const char* name) : value(name) {}

  std::variant<double, std::string> value;
};

struct MatrixNormOptions {
  bool keepdims = false;
  /// Of the numbers, 1, 2, infinity and their negatives.
  Order ord = "fro";
};

Tensor matrix_norm(const Tensor& x, const MatrixNormOptions& options = {});

struct VectorNormOptions {
  Axes axis = {};
  bool keepdims = false;
  double ord = 2;
};

Tensor vector_norm(const Tensor& x, const VectorNormOptions& options = {});

struct NormOptions {
  std::optional<Order> ord = std::nullopt;
  Axes axis = {};
  bool keepdims = false;
};

/// A vector norm along one axis, or a matrix norm over two. With neither `ord` nor `axis`, that of all elements.
Tensor norm(const Tensor& x, const NormOptions& options = {});
/// The norm of a matrix times that of its inverse. It is infinite for a singular one.
Tensor cond(const Tensor& x, const std::optional<Order>& p = std::nullopt);

// Products and parts.

using tenure::matmul;
using tenure::matrix_transpose;
using tenure::tensordot;
using tenure::vecdot;

/// Integers stay integers, unless `n` is negative.
Tensor matrix_power(const Tensor& x, std::int64_t n);
/// The product of two or more matrices, in the order that takes the fewest multiplications. The first and the last may
/// be vectors.
Tensor multi_dot(const std::vector<Tensor>& arrays);
/// For two vectors.
Tensor outer(const Tensor& a, const Tensor& b);

struct CrossOptions {
  std::int64_t axis = -1;
};

Tensor cross(const Tensor& a, const Tensor& b, const CrossOptions& options = {});

struct DiagonalOptions {
  std::int64_t offset = 0;
};

Tensor diagonal(const Tensor& x, const DiagonalOptions& options = {});

struct TraceOptions {
  std::int64_t offset = 0;
  std::optional<DType> dtype = std::nullopt;
};

Tensor trace(const Tensor& x, const TraceOptions& options = {});

}  // namespace tenure::linalg
#pragma GCC visibility pop
