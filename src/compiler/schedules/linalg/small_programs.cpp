#include "compiler/schedules/linalg/small_programs.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "compiler/schedules/linalg/householder.hpp"
#include "compiler/schedules/linalg/jacobi.hpp"
#include "compiler/schedules/point.hpp"

namespace tenure::schedules::linalg {
namespace {

using Kind = Problem::Kind;
/// Takes a row and a column.
using Elements = std::function<Value(const Value&, const Value&)>;

Values larger_of_each(const Values& a, const Values& b) { return {greater(a[0], b[0])}; }

class SmallProgram {
 public:
  SmallProgram(const Problem& problem, const Team& team, const BatchEntry& entry)
      : problem_(problem), team_(team), entry_(entry) {}

  void trace() {
    switch (problem_.kind) {
      case Kind::Cholesky: return cholesky();
      case Kind::Lu:
      case Kind::Determinant: return lu();
      case Kind::Inverse:
      case Kind::Solve: return solve();
      case Kind::Substitute: return solve_triangular();
      case Kind::Qr: return qr();
      case Kind::Eigh: return eigh();
      case Kind::Svd: return svd();
    }
  }

 private:
  void cholesky() {
    const Matrix a = team_.matrix(dtype_, n_, n_);
    load_matrix(a, Triangle{.is_lower = true}, true);
    const Value is_definite = factor_cholesky(team_, a);
    write({[&](const Value& i, const Value& j) { return select(j <= i, checked(a(i, j)), zero()); },
           failure(is_definite)});
  }

  void lu() {
    const Matrix a = team_.matrix(dtype_, m_, n_);
    const Matrix pivots = team_.matrix(int32, r_);
    load_matrix(a);
    factor_lu(team_, a, r_, pivots);
    if (problem_.kind == Kind::Determinant)
      return write({[&](const Value& j, const Value&) { return checked(select(pivots(j) == j, a(j, j), -a(j, j))); }});
    write({[&](const Value& i, const Value& j) { return checked(a(i, j)); }, pivots});
  }

  void solve() {
    const Matrix both = team_.matrix(dtype_, n_, n_ + width_);
    if (problem_.kind == Kind::Solve) {
      load_right_side(both, n_);
    } else {
      fill(n_, n_, [&](const Value& i, const Value& j) { both.set(i, n_ + j, identity(i, j)); });
    }
    load_matrix(both);
    factor_lu(team_, both, n_, team_.matrix(int32, n_));
    substitute(team_, both, {}, both, {n_, n_ + width_});
    write({[&](const Value& i, const Value& j) { return checked(both(i, n_ + j)); },
           failure(has_full_diagonal(team_, both, n_))});
  }

  void solve_triangular() {
    const Matrix a = team_.matrix(dtype_, n_, n_);
    const Matrix b = team_.matrix(dtype_, n_, width_);
    load_right_side(b, 0);
    load_matrix(a, problem_.triangle);
    substitute(team_, a, problem_.triangle, b, {0, width_});
    write({[&](const Value& i, const Value& j) { return checked(b(i, j)); },
           failure(problem_.triangle.is_unit ? team_.constant(bool_, true) : has_full_diagonal(team_, a, n_))});
  }

  void qr() {
    const Matrix a = team_.matrix(dtype_, m_, n_);
    const Matrix scales = team_.matrix(real_, n_);
    const Matrix taus = team_.matrix(dtype_, r_);
    load_matrix(a);
    scale_columns(a, scales);
    factor_qr(team_, a, taus);
    const Elements r = [&](const Value& i, const Value& j) {
      return select(i <= j, checked(scaled(a(i, j), scales(j))), zero());
    };
    if (width_ == 0) return write({r});
    const Matrix q = team_.matrix(dtype_, m_, width_);
    form_q(team_, a, taus, q);
    write({r, [&](const Value& i, const Value& j) { return checked(q(i, j)); }});
  }

  void eigh() {
    const Matrix a = team_.matrix(dtype_, n_, n_);
    const Matrix order = team_.matrix(int32, n_);
    const std::optional<Matrix> vectors = identity_if_wanted();
    load_matrix(a, Triangle{.is_lower = true}, true);
    fill(n_, n_, [&](const Value& i, const Value& j) {
      tracing::if_then(j <= i, [&] {
        const Value element = for_jacobi(a(i, j));
        a.set(j, i, conjugate(element));
        a.set(i, j, element);
      });
    });
    team_.sync();
    diagonalize(team_, a, vectors);
    const Matrix values = team_.matrix(real_, n_);
    team_.each({0, n_}, [&](const Value& j) { values.set(j, real_part(a(j, j))); });
    team_.sync();
    sort_positions(
        team_, [&](const Value& j) { return values(j); }, order);
    std::vector<Elements> results = {[&](const Value& j, const Value&) { return from_jacobi(values(order(j))); }};
    if (vectors) results.emplace_back([&](const Value& i, const Value& j) { return checked((*vectors)(i, order(j))); });
    write(results);
  }

  void svd() {
    const Matrix a = team_.matrix(dtype_, m_, n_);
    const Matrix order = team_.matrix(int32, n_);
    const std::optional<Matrix> v = identity_if_wanted();
    load_matrix(a);
    fill(m_, n_, [&](const Value& i, const Value& j) { a.set(i, j, for_jacobi(a(i, j))); });
    team_.sync();
    orthogonalize_columns(team_, a, v);
    const Matrix lengths = team_.matrix(real_, n_);
    scale_columns(a, lengths);
    team_.each({0, n_}, [&](const Value& j) {
      const auto add = [&](const Value& sum, const Value& i) { return add_square(sum, a(i, j)); };
      lengths.set(j, sqrt(team_.fold({0, m_}, team_.constant(real_, 0), add)) * lengths(j));
    });
    team_.sync();
    sort_positions(
        team_, [&](const Value& j) { return -lengths(j); }, order);
    const Elements values = [&](const Value& j, const Value&) { return from_jacobi(lengths(order(j))); };
    if (!v) return write({values});

    // The columns are those of U, but for their lengths. Reflectors also complete U where columns are negligible.
    const Matrix sorted = team_.matrix(dtype_, m_, n_);
    const Matrix taus = team_.matrix(dtype_, n_);
    fill(m_, n_, [&](const Value& i, const Value& j) { sorted.set(i, j, a(i, order(j))); });
    team_.sync();
    factor_qr(team_, sorted, taus);
    const Matrix u = width_ == n_ ? a : team_.matrix(dtype_, m_, width_);
    form_q(team_, sorted, taus, u);
    write({values, [&](const Value& i, const Value& j) { return checked(u(i, j)); },
           [&](const Value& i, const Value& j) {
             const Value element = (*v)(i, order(j));
             return checked(select(real_part(sorted(j, j)) < 0.0, -element, element));
           }});
  }

  Value zero() const { return team_.constant(dtype_, 0); }
  Value identity(const Value& i, const Value& j) const { return select(i == j, team_.constant(dtype_, 1), zero()); }

  /// An element at the scale of Jacobi's methods, which no single factor reaches from the smallest matrices.
  Value for_jacobi(const Value& x) const {
    const Value near_one = scaled(x, scaling_to(largest_, 0).factor);
    return select(is_finite_magnitude(largest_), scaled(near_one, std::ldexp(1.0, jacobi_exponent(dtype_))), zero());
  }

  Value from_jacobi(const Value& x) const {
    return checked(x * std::ldexp(1.0, -jacobi_exponent(dtype_)) * scaling_to(largest_, 0).inverse);
  }

  /// NaN in both parts, unless the matrix is finite.
  Value checked(const Value& x) const {
    return scaled(x, select(is_finite_magnitude(largest_), team_.constant(real_, 1), NAN));
  }

  Elements failure(const Value& has_succeeded) const {
    return [failed = convert(is_finite_magnitude(largest_) & ~has_succeeded, int32)](const Value&, const Value&) {
      return failed;
    };
  }

  static std::pair<Value, Value> row_and_column(const Value& position, const Value& columns) {
    if (columns.is(1)) return {position, 0};
    const Value row = position.is_literal() ? position / columns : divide_sizes(position, convert(columns, int32));
    return {row, position - row * columns};
  }

  void fill(int rows, int columns, const std::function<void(const Value&, const Value&)>& body) const {
    team_.each({0, rows * columns}, [&](const Value& position) {
      const auto [i, j] = row_and_column(position, columns);
      body(i, j);
    });
  }

  std::optional<Matrix> identity_if_wanted() const {
    if (width_ == 0) return std::nullopt;
    Matrix vectors = team_.matrix(dtype_, n_, n_);
    fill(n_, n_, [&](const Value& i, const Value& j) { vectors.set(i, j, identity(i, j)); });
    return vectors;
  }

  /// Loads the first input, with zeros outside the triangle, and finds its largest element.
  void load_matrix(const Matrix& a, const std::optional<Triangle>& triangle = std::nullopt, bool is_hermitian = false) {
    const tracing::Variable largest(team_.constant(signed_like(real_), 0));
    const auto read = [&](const Value& position) { return Values{entry_.read(0, position)}; };
    team_.update({0, m_ * n_}, read, [&](const Value& position, const Values& values) {
      const auto [i, j] = row_and_column(position, n_);
      Value element = is_hermitian ? select(i == j, from_real(real_part(values[0]), dtype_), values[0]) : values[0];
      if (triangle) {
        const Value depth = triangle->is_lower ? i - j : j - i;
        element = select(depth >= (triangle->is_unit ? 1 : 0), element, zero());
      }
      a.set(i, j, element);
      largest.set(greater(largest.get(), magnitude_bits(element)));
    });
    largest_ = team_.combine({largest.get()}, larger_of_each)[0];
    team_.sync();
  }

  void load_right_side(const Matrix& b, int first_column) const {
    const auto read = [&](const Value& position) { return Values{entry_.read(1, position)}; };
    team_.update({0, n_ * width_}, read, [&](const Value& position, const Values& values) {
      const auto [i, j] = row_and_column(position, width_);
      b.set(i, first_column + j, values[0]);
    });
  }

  /// Brings each column's largest element near 1, and leaves in `scales` what undoes that.
  void scale_columns(const Matrix& a, const Matrix& scales) const {
    team_.each({0, n_}, [&](const Value& j) {
      const auto grow = [&](const Value& largest, const Value& i) { return greater(largest, magnitude_bits(a(i, j))); };
      const Scaling scaling = scaling_to(team_.fold({0, m_}, team_.constant(signed_like(real_), 0), grow), 0);
      team_.loop({0, m_}, [&](const Value& i) { a.set(i, j, scaled(a(i, j), scaling.factor)); });
      scales.set(j, scaling.inverse);
    });
    team_.sync();
  }

  void write(const std::vector<Elements>& results) const {
    const std::vector<Composite::Result> kinds = entry_results(problem_);
    const auto element = [&](std::size_t result, const Value& position) {
      const Shape& shape = kinds[result].shape;
      const auto [i, j] = row_and_column(position, shape.size() == 2 ? shape[1] : 1);
      return results[result](i, j);
    };
    entry_.write(element, [&](std::int64_t count, const Team::Body& body) { team_.each({0, count}, body); });
  }

  const Problem& problem_;
  const Team& team_;
  const BatchEntry& entry_;
  const DType dtype_ = problem_.dtype;
  const DType real_ = part_dtype(dtype_);
  const int m_ = static_cast<int>(problem_.rows);
  const int n_ = static_cast<int>(problem_.columns);
  const int r_ = std::min(m_, n_);
  const int width_ = static_cast<int>(problem_.width);
  /// The `magnitude_bits` of the matrix's largest element.
  Value largest_;
};

}  // namespace

std::vector<Composite::Result> entry_results(const Problem& problem) {
  const auto [kind, dtype, m, n, width, triangle] = problem;
  const Composite::Result failed{int32};
  const Composite::Result values{part_dtype(dtype), {n}};
  const Composite::Result columns{dtype, {m, width}};
  std::vector<Composite::Result> results;
  switch (kind) {
    case Kind::Cholesky: return {{dtype, {n, n}}, failed};
    case Kind::Lu: return {{dtype, {m, n}}, {int32, {std::min(m, n)}}};
    case Kind::Determinant: return {{dtype, {n}}};
    case Kind::Inverse:
    case Kind::Solve:
    case Kind::Substitute: return {columns, failed};
    case Kind::Qr: results = {{dtype, {std::min(m, n), n}}, columns}; break;
    case Kind::Eigh: results = {values, columns}; break;
    case Kind::Svd: results = {values, columns, {dtype, {n, n}}}; break;
  }
  if (width == 0) results.resize(1);
  return results;
}

std::int64_t on_chip_bytes(const Problem& problem, const Team::Shape& team) {
  const auto bytes_of = [&](std::int64_t rows, std::int64_t columns) {
    return Team::matrix_bytes(team, problem.dtype, static_cast<int>(rows), static_cast<int>(columns));
  };
  const auto [kind, dtype, m, n, width, triangle] = problem;
  const std::int64_t vectors = 3 * bytes_of(n, 1);
  if (width == 0) return bytes_of(m, n) + vectors;
  if (kind != Kind::Svd) return bytes_of(m, n) + bytes_of(m, width) + vectors;
  return 2 * bytes_of(m, n) + bytes_of(n, n) + (width == n ? 0 : bytes_of(m, width)) + vectors;
}

void trace_small_problem(const Problem& problem, const Team& team, const BatchEntry& entry) {
  SmallProgram(problem, team, entry).trace();
}

}  // namespace tenure::schedules::linalg
