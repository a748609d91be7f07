// Square systems of equations, inverses and determinants.
#include <algorithm>

#include "base/error.hpp"
#include "library/linalg/large.hpp"
#include "library/linalg/streamed.hpp"
#include "library/linalg/system.hpp"
#include "library/ops/selection.hpp"
#include "tenure/sorting.hpp"

namespace tenure::linalg {
namespace {

constexpr std::string_view singular = "Singular matrix";

Tensor solved(const System& system, Problem::Kind kind, const Tensor& a, const Tensor& b, Triangle triangle = {}) {
  if (b.size() == 0) return b;
  const Tensors results = compute(kind, {a, b}, 0, triangle);
  return checked(system.name, results[0], results[1], singular);
}

Tensor transposed_by(std::string_view name, const Tensor& a, std::int64_t trans) {
  if (trans < 0 || trans > 2) fail<ValueError>("{}: trans must be 0, 1 or 2, not {}", name, trans);
  return trans == 0 ? a : trans == 1 ? matrix_transpose(a) : adjoint(a);
}

/// The numbers whose product is the determinant.
Tensor determinant_factors(std::string_view name, const Tensor& x) {
  const Tensor a = as_square(name, x);
  return a.size() == 0 ? linalg::diagonal(a) : compute(Problem::Kind::Determinant, {a})[0];
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b) {
  require_square("solve", a);
  const System system("solve", a, b);
  return system.restored(solved(system, Problem::Kind::Solve, system.a, system.b));
}

Tensor inv(const Tensor& x) {
  const Tensor a = as_square("inv", x);
  if (a.size() == 0) return a;
  const Tensors results = compute(Problem::Kind::Inverse, {a});
  return checked("inv", results[0], results[1], singular);
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, const TriangularOptions& options) {
  require_square("solve_triangular", a);
  const System system("solve_triangular", transposed_by("solve_triangular", a, options.trans), b);
  const Triangle triangle{options.lower == (options.trans == 0), options.unit_diagonal};
  return system.restored(solved(system, Problem::Kind::Substitute, system.a, system.b, triangle));
}

LuResult lu_factor(const Tensor& x) {
  const Tensor a = as_matrices("lu_factor", x);
  if (a.size() == 0)
    return {a, zeros(joined_axes(batch_of(a), {std::min(rows_of(a), columns_of(a))}), {int32, a.device()})};
  const Tensors factors = compute(Problem::Kind::Lu, {a});
  return {factors[0], factors[1]};
}

Tensor lu_solve(const LuResult& factors, const Tensor& b, const LuSolveOptions& options) {
  constexpr std::string_view name = "lu_solve";
  require_square(name, factors.lu);
  core::check_same_device(name, factors.lu, factors.piv);
  const std::int64_t n = rows_of(factors.lu);
  if (factors.piv.shape() != joined_axes(batch_of(factors.lu), {n})) {
    fail<ValueError>("{}: factors of shape {} need a pivot for each row, but the pivots have shape {}", name,
                     to_string(factors.lu.shape()), to_string(factors.piv.shape()));
  }
  const System system(name, transposed_by(name, factors.lu, options.trans), b);
  if (system.b.size() == 0) return system.restored(system.b);
  const Tensor pivots =
      reshape(astype(ops::checked_positions(name, factors.piv, n, 0), int32), {factors.piv.size() / n, n});
  const Tensor all_sources =
      reshape(sources_of_rows(pivots, n), batch_of(system.a).empty() ? Shape{n} : factors.piv.shape());
  const Tensor sources = broadcast_to(all_sources, joined_axes(batch_of(system.a), {n}));

  const bool is_plain = options.trans == 0;
  const Tensor halfway = solved(system, Problem::Kind::Substitute, system.a,
                                is_plain ? take_rows(system.b, sources) : system.b, {true, is_plain});
  const Tensor x = solved(system, Problem::Kind::Substitute, system.a, halfway, {false, !is_plain});
  return system.restored(is_plain ? x : take_rows(x, argsort(sources)));
}

Tensor tensorsolve(const Tensor& a, const Tensor& b, const std::optional<Shape>& axes) {
  Shape ends;
  for (std::int64_t left = axes ? std::ssize(*axes) : 0; left > 0; --left) ends.push_back(-left);
  const Tensor moved = axes ? moveaxis(a, *axes, ends) : a;
  const Shape shape(
      std::span(moved.shape().begin(), moved.shape().size()).subspan(std::min(a.shape().size(), b.shape().size())));
  const std::int64_t n = element_count(shape);
  if (b.size() != n || a.size() != n * n)
    fail<LinAlgError>("tensorsolve: shapes {} and {} do not make a square system", to_string(a.shape()),
                      to_string(b.shape()));
  return reshape(solve(reshape(moved, {n, n}), ravel(b)), shape);
}

Tensor tensorinv(const Tensor& a, std::int64_t ind) {
  if (ind < 1 || ind > a.ndim()) fail<ValueError>("tensorinv: ind must be from 1 to {}, not {}", a.ndim(), ind);
  const std::span<const std::int64_t> extents(a.shape().begin(), a.shape().size());
  const Shape first(extents.first(static_cast<std::size_t>(ind)));
  const Shape second(extents.subspan(static_cast<std::size_t>(ind)));
  return reshape(inv(reshape(a, {element_count(first), element_count(second)})), joined_axes(second, first));
}

// Adding zero makes a determinant of zero positive.
Tensor det(const Tensor& x) { return prod(determinant_factors("det", x), {.axis = -1}) + 0; }

SlogdetResult slogdet(const Tensor& x) {
  const Tensor factors = determinant_factors("slogdet", x);
  const Tensor product = prod(sign(factors), {.axis = -1}) + 0;
  return {is_complex(product.dtype()) ? sign(product) : product, sum(log(abs(factors)), {.axis = -1})};
}

}  // namespace tenure::linalg
