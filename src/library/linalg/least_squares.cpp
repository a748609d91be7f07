// What rests on the singular values that count: ranks, pseudo-inverses and least squares.
#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "library/linalg/problems.hpp"
#include "library/linalg/streamed.hpp"
#include "library/linalg/system.hpp"

namespace tenure::linalg {
namespace {

constexpr std::string_view not_finite = "Matrix has infs or NaNs";

/// A tolerance for each matrix, beside its singular values.
Operand beside_values(const Operand& tolerance) {
  return tolerance.tensor() != nullptr ? Operand(as_column(*tolerance.tensor())) : tolerance;
}

/// Which of the singular values of `a` are above `rtol` times the largest.
Tensor are_significant(const Tensor& values, const Tensor& a, const std::optional<Operand>& rtol) {
  const double usual = static_cast<double>(std::max(rows_of(a), columns_of(a))) * epsilon_of(values.dtype());
  return values > part(values, slice(0, 1)) * beside_values(rtol.value_or(usual));
}

/// NumPy's, unless rounding alone gives larger singular values, as in single precision. Those reached 0.5 times the
/// precision at 30 x 5, and 6 times at five million rows.
double default_rcond(const Tensor& a, DType dtype) {
  const auto longer = static_cast<double>(std::max(rows_of(a), columns_of(a)));
  const double elements = static_cast<double>(rows_of(a)) * static_cast<double>(columns_of(a));
  return dtype == float64 ? longer * epsilon_of(dtype) : std::log2(elements + 1) * epsilon_of(dtype);
}

Tensor count_of(std::string_view name, const Tensor& values, const Tensor& are_counted) {
  return checked(name, sum(are_counted, {.axis = -1}), any(isnan(values), {.axis = -1}), not_finite);
}

/// `x` with each row divided by its singular value, or zero. A NaN stays.
Tensor divided_by_values(const Tensor& x, const Tensor& values, const Tensor& are_counted) {
  return x / as_column(astype(where(are_counted, values, INFINITY), values.dtype()));
}

Tensor squared_lengths(const Tensor& columns) { return sum(real(columns * conj(columns)), {.axis = -2}); }

/// A system with the same solutions and fewer rows, and the squared residuals that the other rows leave.
struct Reduced {
  Tensor a;
  Tensor b;
  Operand lost = 0;
};

/// R of both sides together holds all that is needed, so Q is never formed.
Reduced reduced_to_square(const Tensor& a, const Tensor& b) {
  const std::int64_t n = columns_of(a);
  if (rows_of(a) <= n || a.size() == 0 || (columns_of(b) > n && !is_streamed(a) && !is_streamed(b))) return {a, b};
  // A column that is not finite must not spoil the others.
  const Tensor is_finite = all(isfinite(b), {.axis = -2, .keepdims = true});
  const Tensor r = compute(Problem::Kind::Qr, {concat({a, where(isfinite(b), b, 0)}, {.axis = -1})})[0];
  if (element_count(batch_of(a)) == 1) hold("lstsq", {r, is_finite});
  return {part(r, slice(0, n), slice(0, n)), where(is_finite, part(r, slice(0, n), from(n)), NAN),
          squared_lengths(part(r, from(n), from(n)))};
}

}  // namespace

Tensor matrix_rank(const Tensor& x, const RankOptions& options) {
  if (options.tol && options.rtol) fail<ValueError>("matrix_rank: takes tol or rtol, but not both");
  if (x.ndim() < 2) return astype(any(x != 0), int64);
  const Tensor values = svdvals(as_matrices("matrix_rank", x), {options.hermitian});
  return count_of("matrix_rank", values,
                  options.tol ? values > beside_values(*options.tol) : are_significant(values, x, options.rtol));
}

Tensor pinv(const Tensor& x, const PinvOptions& options) {
  const auto [u, values, vh] = svd(as_matrices("pinv", x), {.full_matrices = false, .hermitian = options.hermitian});
  return matmul(adjoint(vh), divided_by_values(adjoint(u), values, are_significant(values, x, options.rtol)));
}

LstsqResult lstsq(const Tensor& a, const Tensor& b, const LstsqOptions& options) {
  const System system("lstsq", a, b);
  const Reduced reduced = reduced_to_square(system.a, system.b);
  const auto [u, values, vh] = svd(reduced.a, {.full_matrices = false});
  const double rcond = options.rcond.value_or(default_rcond(a, values.dtype()));
  const Tensor are_counted = are_significant(values, a, rcond < 0 ? epsilon_of(values.dtype()) : rcond);
  const Tensor x = matmul(adjoint(vh), divided_by_values(matmul(adjoint(u), reduced.b), values, are_counted));
  const Tensor rank = count_of("lstsq", values, are_counted);
  const bool is_single = a.ndim() == 2 && b.ndim() <= 2;
  if (is_single && (rows_of(a) <= columns_of(a) || rank.item<std::int64_t>() < columns_of(a)))
    return {system.restored(x), zeros({0}, like(values)), rank, values};
  return {system.restored(x), squared_lengths(reduced.b - matmul(reduced.a, x)) + reduced.lost, rank, values};
}

}  // namespace tenure::linalg
