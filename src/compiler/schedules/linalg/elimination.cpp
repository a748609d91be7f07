#include "compiler/schedules/linalg/elimination.hpp"

namespace tenure::schedules::linalg {
namespace {

/// A candidate is its magnitude and its row. The first of the largest wins.
Values better_pivot(const Values& a, const Values& b) {
  const Value wins = (b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1]));
  return {select(wins, b[0], a[0]), select(wins, b[1], a[1])};
}

/// The element, less what the first `steps` steps of the elimination take from it. Each product is rounded, since a
/// fused one would leave a tiny pivot in place of the zero that tells that a matrix such as [[1, 2], [3, 6]] is
/// singular.
Value eliminated(const Team& team, const Matrix& a, const Value& row, const Value& column, const Value& steps) {
  return team.fold({0, steps}, a(row, column),
                   [&](const Value& sum, const Value& k) { return sum - a(row, k) * a(k, column); });
}

/// Completes column `j` from the diagonal down, and gives the row of its largest element.
Value find_pivot(const Team& team, const Matrix& a, const Value& j) {
  const tracing::Variable largest(team.constant(signed_like(part_dtype(a.dtype())), -1));
  const tracing::Variable row(team.constant(int32, j));
  team.each({j, a.rows()}, [&](const Value& i) {
    const Value element = eliminated(team, a, i, j, j);
    a.set(i, j, element);
    const Value wins = pivot_bits(element) > largest.get();
    largest.set(select(wins, pivot_bits(element), largest.get()));
    row.set(select(wins, i, row.get()));
  });
  return team.combine({largest.get(), row.get()}, better_pivot)[1];
}

}  // namespace

Value factor_cholesky(const Team& team, const Matrix& a) {
  const tracing::Variable is_definite(team.constant(bool_, true));
  team.loop({0, a.columns()}, [&](const Value& j) {
    team.each({j, a.rows()}, [&](const Value& i) {
      a.set(i, j, team.fold({0, j}, a(i, j), [&](const Value& sum, const Value& k) {
        return subtract_product(sum, a(i, k), conjugate(a(j, k)));
      }));
    });
    team.sync();
    const Value square = real_part(a(j, j));
    is_definite.set(is_definite.get() & (square > 0.0));
    const Value root = sqrt(square);
    team.each({j + 1, a.rows()}, [&](const Value& i) { a.set(i, j, divided(a(i, j), root)); });
    team.sync();
    // No later step reads the diagonal.
    team.once([&] { a.set(j, j, from_real(root, a.dtype())); });
  });
  team.sync();
  return is_definite.get();
}

void factor_lu(const Team& team, const Matrix& a, const Value& steps, const Matrix& pivots) {
  team.loop({0, steps}, [&](const Value& j) {
    const Value chosen = find_pivot(team, a, j);
    team.sync();
    team.once([&] { pivots.set(j, chosen); });
    team.each({0, a.columns()}, [&](const Value& column) {
      const Value old = a(j, column);
      const Value wanted = a(chosen, column);
      a.set(chosen, column, old);
      a.set(j, column, wanted);
    });
    team.sync();
    const Value pivot = select(a(j, j) == 0, team.constant(a.dtype(), 1), a(j, j));
    team.update(
        {j + 1, a.rows()}, [&](const Value& i) { return Values{quotient(a(i, j), pivot)}; },
        [&](const Value& i, const Values& values) { a.set(i, j, values[0]); });
    team.each({j + 1, a.columns()}, [&](const Value& column) { a.set(j, column, eliminated(team, a, j, column, j)); });
    team.sync();
  });
}

Value source_of_row(const Team& team, const Matrix& pivots, const Value& row) {
  return team.fold({0, pivots.rows()}, row, [&](const Value& place, const Value& step) {
    const Value j = pivots.rows() - 1 - step;
    const Value other = pivots(j);
    return select(place == j, other, select(place == other, j, place));
  });
}

void substitute(const Team& team, const Matrix& a, Triangle triangle, const Matrix& b, const Span& columns) {
  const Value& size = a.rows();
  team.each(columns, [&](const Value& column) {
    team.loop({0, size}, [&](const Value& step) {
      const Value i = triangle.is_lower ? step : size - 1 - step;
      const Value rest =
          team.fold(triangle.is_lower ? Span{0, i} : Span{i + 1, size}, b(i, column),
                    [&](const Value& sum, const Value& k) { return subtract_product(sum, a(i, k), b(k, column)); });
      b.set(i, column, triangle.is_unit ? rest : quotient(rest, a(i, i)));
    });
  });
  team.sync();
}

Value has_full_diagonal(const Team& team, const Matrix& a, const Value& count) {
  return team.sum({0, count}, int32,
                  [&](const Value& zeros, const Value& j) { return zeros + convert(a(j, j) == 0, int32); }) == 0;
}

}  // namespace tenure::schedules::linalg
