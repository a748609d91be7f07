#include "library/linalg/large.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "library/linalg/tall.hpp"
#include "library/linalg/vendor.hpp"

namespace tenure::linalg {
namespace {

/// The part of each matrix that a problem reads, and what is known of it.
class Operands {
 public:
  explicit Operands(const Tensor& read)
      : read_(read), largest_(max(larger_part(read), {.axis = {1, 2}, .keepdims = true})) {}

  Tensor is_finite() const { return reshape(isfinite(largest_), {largest_.size()}); }
  /// With zeros for a matrix that is not finite.
  Tensor matrices() const { return where(isfinite(largest_), read_, 0); }
  /// The same with elements of about 1 at most, and the factor that undoes that for a vector of values.
  Tensor normalized() const { return where(isfinite(largest_), read_ * (1 / power_of_two_near(largest_)), 0); }
  Tensor scale() const { return squeeze(power_of_two_near(largest_), 2); }

  Tensor result(const Tensor& x) const { return or_nan(x, is_finite()); }
  Tensor failure(const Tensor& failed) const { return astype(failed & is_finite(), int32); }

 private:
  Tensor read_;
  Tensor largest_;
};

Tensor hermitian_triangle(const Tensor& a) {
  if (!is_complex(a.dtype())) return tril(a);
  return where(eye(rows_of(a), std::nullopt, {.dtype = bool_, .device = a.device()}), real(a), tril(a));
}

Tensor has_zero_on_diagonal(const Tensor& a) { return any(linalg::diagonal(a) == 0, {.axis = -1}); }

Tensors compute_cholesky(const Tensor& a) {
  const Operands operands(hermitian_triangle(a));
  const Tensors factor = large_cholesky(operands.matrices());
  return {tril(operands.result(factor[0])), operands.failure(factor[1])};
}

Tensors compute_with_lu(const Problem& problem, const Tensors& inputs) {
  const Operands operands(inputs[0]);
  const Tensors factors = large_lu(operands.matrices());
  const Tensor& lu = factors[0];
  if (problem.kind == Problem::Kind::Lu) return {operands.result(lu), factors[1]};
  const std::int64_t n = problem.rows;
  if (problem.kind == Problem::Kind::Determinant) {
    const Tensor diagonal = linalg::diagonal(lu);
    return {operands.result(where(factors[1] == ops::count_up(n, lu), diagonal, -diagonal))};
  }
  const Tensor sources = sources_of_rows(factors[1], n);
  const Tensor swapped = problem.kind == Problem::Kind::Solve
                             ? take_rows(inputs[1], sources)
                             : astype(as_column(sources) == ops::count_up(n, lu), lu.dtype());
  const Tensor x = large_substitute(lu, {}, large_substitute(lu, {.is_lower = true, .is_unit = true}, swapped));
  return {operands.result(x), operands.failure(has_zero_on_diagonal(lu))};
}

Tensors compute_substitution(const Tensor& a, Triangle triangle, const Tensor& b) {
  const std::int64_t gap = triangle.is_unit ? 1 : 0;
  const Operands operands(triangle.is_lower ? tril(a, {.k = -gap}) : triu(a, {.k = gap}));
  return {operands.result(large_substitute(a, triangle, b)),
          operands.failure(has_zero_on_diagonal(a) & !triangle.is_unit)};
}

Tensors compute_qr(const Tensor& a, std::int64_t width) {
  // One group factors a panel, so on a GPU a long one is better cut into many. A routine keeps up with wider matrices.
  constexpr std::int64_t max_narrow_columns = 64;
  const std::int64_t n = columns_of(a);
  const std::int64_t length = std::max<std::int64_t>(1024, 4 * n);
  const bool is_narrow = !core::context_of(a).properties().is_host && n <= max_narrow_columns;
  if (rows_of(a) >= 4 * length && width <= n && (is_narrow || !suits_routine(routine::geqrf, a)))
    return qr_of_blocks(a, length, width != 0);

  const Tensors packed = guarded_reflectors(a);
  const Tensor r = triu(part(packed[0], slice(0, std::min(rows_of(a), n)), slice()));
  if (width == 0) return {r};
  const Tensor is_finite = isfinite(packed[1].index({slice(), 0}));
  return {r, or_nan(form_q(packed[0], packed[1], width), is_finite)};
}

Tensors with_scaled_values(const Operands& operands, Tensors results) {
  results[0] = results[0] * operands.scale();
  for (Tensor& result : results) result = operands.result(result);
  return results;
}

}  // namespace

Tensors guarded_reflectors(const Tensor& a) {
  const Tensor largest = max(larger_part(a), {.axis = 1, .keepdims = true});
  const Tensor is_finite = all(isfinite(largest), {.axis = {1, 2}});
  const Tensor scales = power_of_two_near(largest);
  const Tensors packed = large_reflectors(where(isfinite(largest), a * (1 / scales), 0));
  const Tensor is_in_r = as_column(ops::count_up(rows_of(a), a)) <= ops::count_up(columns_of(a), a);
  return {or_nan(where(is_in_r, packed[0] * scales, packed[0]), is_finite), or_nan(packed[1], is_finite)};
}

Tensors compute_large(const Problem& problem, const Tensors& inputs) {
  const Tensor& a = inputs[0];
  switch (problem.kind) {
    case Problem::Kind::Cholesky: return compute_cholesky(a);
    case Problem::Kind::Substitute: return compute_substitution(a, problem.triangle, inputs[1]);
    case Problem::Kind::Qr: return compute_qr(a, problem.width);
    case Problem::Kind::Eigh: {
      const Operands operands(hermitian_triangle(a));
      return with_scaled_values(operands, large_eigh(operands.normalized(), problem.width != 0));
    }
    case Problem::Kind::Svd: {
      if (problem.rows > problem.columns && !suits_routine(routine::gesdd, a)) return svd_by_qr(a, problem.width);
      const Operands operands(a);
      return with_scaled_values(operands, large_svd(operands.normalized(), problem.width));
    }
    default: return compute_with_lu(problem, inputs);
  }
}

}  // namespace tenure::linalg
