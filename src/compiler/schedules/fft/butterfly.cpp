#include "compiler/schedules/fft/butterfly.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>

#include "compiler/math/field.hpp"

namespace tenure::schedules::fft {
namespace {

Values complex_root(std::int64_t k, std::int64_t n) {
  const std::complex<long double> w = root_of_unity(k, n);
  return {static_cast<double>(w.real()), static_cast<double>(w.imag())};
}

Value complex_product(const Values& a, const Values& b) {
  return from_parts({multiply_add(a[0], b[0], -(a[1] * b[1])), multiply_add(a[0], b[1], a[1] * b[0])});
}

/// `x * w^k`.
Value rotated(const Value& x, std::int64_t k, std::int64_t n) {
  if (is_field(x.dtype())) return x * math::field_constant(x.dtype(), field_root(field_of(x.dtype()), k, n));
  Values z = parts_of(x);
  if (4 * k % n != 0) return complex_product(z, complex_root(k, n));
  for (std::int64_t turn = 0; turn < 4 * k / n % 4; ++turn) z = {z[1], -z[0]};
  return from_parts(z);
}

/// `sum + x * (w^k + w^-k) / 2`.
Value add_even(const Value& sum, const Value& x, std::int64_t k, std::int64_t n) {
  const Values z = parts_of(x);
  const Values s = parts_of(sum);
  const Value cosine = complex_root(k, n)[0];
  return from_parts({multiply_add(z[0], cosine, s[0]), multiply_add(z[1], cosine, s[1])});
}

/// `sum + x * (w^k - w^-k) / 2`.
Value add_odd(const std::optional<Value>& sum, const Value& x, std::int64_t k, std::int64_t n) {
  const Values z = parts_of(x);
  const Value sine = complex_root(k, n)[1];
  const Value negated = complex_root(-k, n)[1];
  if (!sum) return from_parts({z[1] * negated, z[0] * sine});
  const Values s = parts_of(*sum);
  return from_parts({multiply_add(z[1], negated, s[0]), multiply_add(z[0], sine, s[1])});
}

/// It pairs `x[j]` with `x[n - j]`, which halves the products.
Values odd_butterfly(const Values& x) {
  const std::int64_t n = std::ssize(x);
  Values sums = x;
  Values differences = x;
  Values result = x;
  for (std::int64_t j = 1; 2 * j < n; ++j) {
    sums[j] = x[j] + x[n - j];
    differences[j] = x[j] - x[n - j];
    result[0] = result[0] + sums[j];
  }
  for (std::int64_t k = 1; 2 * k < n; ++k) {
    Value even = add_even(x[0], sums[1], k, n);
    Value odd = add_odd(std::nullopt, differences[1], k, n);
    for (std::int64_t j = 2; 2 * j < n; ++j) {
      even = add_even(even, sums[j], j * k, n);
      odd = add_odd(odd, differences[j], j * k, n);
    }
    result[k] = even + odd;
    result[n - k] = even - odd;
  }
  return result;
}

/// A factor that shares none with the rest, if there is one, since that needs no twiddles. It is `n` for a prime.
std::int64_t first_factor(std::int64_t n) {
  std::int64_t prime = 2;
  while (n % prime != 0) ++prime;
  std::int64_t power = prime;
  while (n / power % prime == 0) power *= prime;
  return power < n ? power : n % 16 == 0 ? 4 : prime;
}

}  // namespace

Values butterfly(const Values& x) {
  const std::int64_t n = std::ssize(x);
  if (n == 1) return x;
  if (n == 2) return {x[0] + x[1], x[0] - x[1]};
  const std::int64_t columns = first_factor(n);
  if (columns == n) return odd_butterfly(x);

  // Good and Thomas's method for coprime factors, and otherwise Cooley and Tukey's.
  const std::int64_t rows = n / columns;
  const bool is_coprime = std::gcd(rows, columns) == 1;
  std::vector<Values> matrix(rows);
  for (std::int64_t column = 0; column < columns; ++column) {
    Values line(rows);
    for (std::int64_t row = 0; row < rows; ++row) line[row] = x[(row * columns + column * (is_coprime ? rows : 1)) % n];
    line = butterfly(line);
    for (std::int64_t row = 0; row < rows; ++row)
      matrix[row].push_back(is_coprime ? line[row] : rotated(line[row], row * column, n));
  }
  for (Values& line : matrix) line = butterfly(line);
  Values result(n);
  for (std::int64_t k = 0; k < n; ++k) result[k] = matrix[k % rows][is_coprime ? k % columns : k / rows];
  return result;
}

Value twiddled(const Value& x, const Value& twiddle) {
  return is_field(x.dtype()) ? x * convert(twiddle, x.dtype()) : complex_product(parts_of(x), parts_of(twiddle));
}

std::complex<long double> root_of_unity(std::int64_t k, std::int64_t n) {
  // The nearest quarter turn is split off in integers, so the angle's error does not grow with `k`.
  const std::int64_t quarters = 4 * (k % n + n);
  const std::int64_t turns = (quarters + n / 2) / n;
  const long double angle = std::numbers::pi_v<long double> * (turns * n - quarters) / (2 * n);
  std::complex<long double> w(std::cos(angle), std::sin(angle));
  for (std::int64_t turn = 0; turn < turns % 4; ++turn) w = {w.imag(), -w.real()};
  return w;
}

Values parts_of(const Value& x) {
  if (!is_complex(x.dtype())) return math::coefficients_of(x);
  const ir::Type part{part_dtype(x.dtype()), x.lanes()};
  return {tracing::emit(ir::Op::Real, part, {x}), tracing::emit(ir::Op::Imag, part, {x})};
}

Value from_parts(const Values& parts) {
  if (parts.size() == 1) return parts[0];
  if (is_field(parts[0].dtype())) return math::from_coefficients(parts, field_of(parts[0].dtype()).extension);
  const ir::Type part{parts[0].dtype(), std::max(parts[0].lanes(), parts[1].lanes())};
  return tracing::emit(ir::Op::Complex, {part.dtype == float32 ? complex64 : complex128, part.lanes},
                       {parts[0].as(part), parts[1].as(part)});
}

}  // namespace tenure::schedules::fft
