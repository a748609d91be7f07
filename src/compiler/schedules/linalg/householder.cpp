#include "compiler/schedules/linalg/householder.hpp"

namespace tenure::schedules::linalg {
namespace {

/// Multiplies the columns of `target` from `first_column` on by the reflector in column `j` of `reflectors`.
void reflect(const Team& team, const Matrix& reflectors, const Value& j, const Value& tau, const Matrix& target,
             const Value& first_column) {
  const DType dtype = target.dtype();
  const Span rows{j, target.rows()};
  const auto v = [&](const Value& i) { return select(i == j, team.constant(dtype, 1), reflectors(i, j)); };
  team.each_line({first_column, target.columns()}, [&](const Line& column) {
    const Value amount = tau * team.sum_along(column, rows, dtype, [&](const Value& sum, const Value& i) {
      return add_product(sum, conjugate(v(i)), target(i, column.index));
    });
    team.update_along(
        column, rows, [&](const Value& i) { return Values{subtract_product(target(i, column.index), amount, v(i))}; },
        [&](const Value& i, const Values& values) { target.set(i, column.index, values[0]); });
  });
  team.sync();
}

}  // namespace

Reflector::Reflector(const Value& first, const Value& other_squares) {
  const DType dtype = first.dtype();
  const Value is_needed = (other_squares > Precision(dtype).safe_square) | is_imaginary(first);
  const Value length = sqrt(add_square(other_squares, first));
  beta = select(is_needed, -tracing::apply(ir::Op::CopySign, {length, real_part(first)}), real_part(first));
  const Value difference = first - from_real(beta, dtype);
  tau = select(is_needed, divided(difference, -beta), 0);
  factor = select(is_needed, quotient(Value(1).as({dtype, first.lanes()}), difference), 0);
}

void factor_qr(const Team& team, const Matrix& a, const Matrix& taus) {
  team.loop({0, taus.rows()}, [&](const Value& j) {
    const Span below{j + 1, a.rows()};
    const Reflector reflector(a(j, j), team.sum(below, part_dtype(a.dtype()), [&](const Value& sum, const Value& i) {
      return add_square(sum, a(i, j));
    }));
    team.update(
        below, [&](const Value& i) { return Values{a(i, j) * reflector.factor}; },
        [&](const Value& i, const Values& values) { a.set(i, j, values[0]); });
    team.sync();
    reflect(team, a, j, conjugate(reflector.tau), a, j + 1);
    team.once([&] {
      a.set(j, j, from_real(reflector.beta, a.dtype()));
      taus.set(j, reflector.tau);
    });
  });
  team.sync();
}

void form_q(const Team& team, const Matrix& reflectors, const Matrix& taus, const Matrix& q) {
  team.each({0, q.rows() * q.columns()}, [&](const Value& position) {
    const Value row = position % q.rows();
    const Value column = position / q.rows();
    q.set(row, column, select(row == column, team.constant(q.dtype(), 1), team.constant(q.dtype(), 0)));
  });
  team.sync();
  team.loop({0, taus.rows()}, [&](const Value& step) {
    const Value j = taus.rows() - 1 - step;
    reflect(team, reflectors, j, taus(j), q, j);
  });
}

}  // namespace tenure::schedules::linalg
