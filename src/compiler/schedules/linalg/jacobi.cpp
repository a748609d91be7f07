#include "compiler/schedules/linalg/jacobi.hpp"

#include <cmath>

namespace tenure::schedules::linalg {
namespace {

/// Sweeps converge quadratically. Random matrices of 32 columns take about 8, and those of low rank up to twice as
/// many.
constexpr int max_sweeps = 40;

/// The rotation that diagonalises the Hermitian matrix [[a, g], [conj(g), b]]. It is the identity if `g` is negligible.
class Rotation {
 public:
  /// It is needed if the square of `g` is above `threshold`.
  Rotation(const Value& a, const Value& b, const Value& g, const Value& threshold) {
    const Value square = squared_modulus(g);
    is_needed = square > threshold;
    const Value half_gap = (b - a) * 0.5;
    const Value radius = sqrt(multiply_add(half_gap, half_gap, square));
    const Value inverse = select(is_needed, 1.0 / (half_gap + select(half_gap < 0.0, -radius, radius)), 0.0);
    const Value tangent = scaled(g, inverse);
    const Value secant = sqrt(squared_modulus(tangent) + 1.0);
    shift = square * inverse;
    sine_ = scaled(tangent, 1.0 / secant);
    half_tangent_ = scaled(tangent, 1.0 / (secant + 1.0));
  }

  /// Written as corrections, so that a small angle leaves the lengths as they are.
  Values operator()(const Value& x, const Value& y) const {
    return {subtract_product(x, conjugate(sine_), add_product(y, half_tangent_, x)),
            add_product(y, sine_, subtract_product(x, conjugate(half_tangent_), y))};
  }

  Value is_needed;
  /// The eigenvalues are `a - shift` and `b + shift`.
  Value shift;

 private:
  Value sine_;
  Value half_tangent_;
};

struct Pair {
  Line line;
  Value first;
  Value second;
};

/// Sweeps until `rotate` has needed no rotation in a whole sweep. Pairs meet as in a round-robin tournament.
void sweep_pairs(const Team& team, const Value& size, const std::function<Value(const Pair&)>& rotate) {
  const std::int64_t count = *size.integer();
  if (count == 1) return;
  const std::int64_t rounds = (count - 1) | 1;
  team.repeat_while(max_sweeps, [&] {
    const tracing::Variable has_rotated(team.constant(bool_, false));
    team.loop({0, rounds}, [&](const Value& round) {
      // With an odd count, the first pair of each round would be with a column that does not exist.
      team.each_line_together({count % 2, (rounds + 1) / 2}, [&](const Line& line) {
        const auto wrapped = [&](const Value& x) { return select(x < rounds, x, x - rounds); };
        const Value second = select(line.index == 0, rounds, wrapped(round + rounds - line.index));
        const Value is_needed = rotate({line, wrapped(round + line.index), second});
        has_rotated.set(has_rotated.get() | (line.is_valid & is_needed));
      });
    });
    return has_rotated.get();
  });
}

void rotate_columns(const Team& team, const Matrix& a, const Pair& pair, const Rotation& rotation) {
  team.update_along(
      pair.line, {0, a.rows()}, [&](const Value& i) { return rotation(a(i, pair.first), a(i, pair.second)); },
      [&](const Value& i, const Values& rotated) {
        a.set(i, pair.first, rotated[0]);
        a.set(i, pair.second, rotated[1]);
      });
}

/// Elements whose squares are below this are lost beside the largest, however many there are.
double negligible_square(DType dtype) {
  return std::pow(std::ldexp(std::pow(Precision(dtype).epsilon, 2), jacobi_exponent(dtype)), 2);
}

}  // namespace

void diagonalize(const Team& team, const Matrix& a, const std::optional<Matrix>& vectors) {
  const DType dtype = a.dtype();
  const double tolerance = std::pow(Precision(dtype).epsilon / 2, 2);
  sweep_pairs(team, a.rows(), [&](const Pair& pair) {
    const Value& p = pair.first;
    const Value& q = pair.second;
    const Value first = real_part(a(p, p));
    const Value second = real_part(a(q, q));
    const Value between = a(p, q);
    const Rotation rotation(first, second, between,
                            greater(fabs(first * second) * tolerance, negligible_square(dtype)));
    team.sync();
    tracing::if_then(any_lane(rotation.is_needed), [&] {
      rotate_columns(team, a, pair, rotation);
      if (vectors) rotate_columns(team, *vectors, pair, rotation);
    });
    team.sync();
    tracing::if_then(any_lane(rotation.is_needed), [&] {
      // If no other pair has changed columns meanwhile, the rows mirror the columns.
      const auto rows_at = [&](const Value& k) {
        const Values mirrored =
            team.shape().size() == 1 ? Values{a(k, p), a(k, q)} : rotation(conjugate(a(p, k)), conjugate(a(q, k)));
        return Values{conjugate(mirrored[0]), conjugate(mirrored[1])};
      };
      team.update_along(pair.line, {0, a.rows()}, rows_at, [&](const Value& k, const Values& rotated) {
        a.set(p, k, rotated[0]);
        a.set(q, k, rotated[1]);
      });
    });
    if (team.shape().width > 1) team.sync();
    team.once_along(pair.line, [&] {
      const Value rest = select(rotation.is_needed, team.constant(dtype, 0), between);
      a.set(p, p, from_real(first - rotation.shift, dtype));
      a.set(q, q, from_real(second + rotation.shift, dtype));
      a.set(p, q, rest);
      a.set(q, p, conjugate(rest));
    });
    team.sync();
    return rotation.is_needed;
  });
}

void orthogonalize_columns(const Team& team, const Matrix& a, const std::optional<Matrix>& vectors) {
  const DType dtype = a.dtype();
  const Value zero = team.constant(part_dtype(dtype), 0);
  const double tolerance = std::pow(Precision(dtype).epsilon, 2) * static_cast<double>(*a.rows().integer());
  sweep_pairs(team, a.columns(), [&](const Pair& pair) {
    const auto add_row = [&](const Values& sums, const Value& i) {
      const Value x = a(i, pair.first);
      const Value y = a(i, pair.second);
      return Values{add_square(sums[0], x), add_square(sums[1], y), add_product(sums[2], conjugate(x), y)};
    };
    const Values gram = team.combine_along(
        team.fold_along(pair.line, {0, a.rows()}, {zero, zero, team.constant(dtype, 0)}, add_row), add_each);
    const Value are_both_there = lesser(gram[0], gram[1]) > negligible_square(dtype);
    const Rotation rotation(gram[0], gram[1], gram[2], select(are_both_there, gram[0] * gram[1] * tolerance, INFINITY));
    tracing::if_then(any_lane(rotation.is_needed), [&] {
      rotate_columns(team, a, pair, rotation);
      if (vectors) rotate_columns(team, *vectors, pair, rotation);
    });
    team.sync();
    return rotation.is_needed;
  });
}

void sort_positions(const Team& team, const std::function<Value(const Value&)>& key, const Matrix& order) {
  team.each({0, order.rows()}, [&](const Value& j) {
    const Value own = key(j);
    const Value rank = team.fold({0, order.rows()}, team.constant(int32, 0), [&](const Value& count, const Value& i) {
      return count + convert(select(i < j, key(i) <= own, key(i) < own), int32);
    });
    order.set(rank, j);
  });
  team.sync();
}

}  // namespace tenure::schedules::linalg
