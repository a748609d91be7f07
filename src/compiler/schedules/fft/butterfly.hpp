#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "compiler/trace/value.hpp"

// The discrete Fourier transform of a few values in registers. It is written for any ring that has the roots of unity
// that it needs: the complex numbers give an FFT, and a prime field would give a number-theoretic transform.

namespace tenure::schedules::fft {

using tracing::Value;
using Values = std::vector<Value>;

/// A ring's products with `w`, its primitive root of unity of order `n`. Sums and differences are those of the IR.
class Ring {
 public:
  virtual ~Ring() = default;

  /// With a twiddle factor from a table.
  virtual Value multiply(const Value& x, const Value& twiddle) const = 0;
  /// `x * w^k`.
  virtual Value rotate(const Value& x, std::int64_t k, std::int64_t n) const = 0;
  /// `sum + x * (w^k + w^-k) / 2`, and the same with `(w^k - w^-k) / 2`.
  virtual Value add_even(const Value& sum, const Value& x, std::int64_t k, std::int64_t n) const = 0;
  virtual Value add_odd(const std::optional<Value>& sum, const Value& x, std::int64_t k, std::int64_t n) const = 0;
};

/// Element `k` of the result is the sum of `x[j] * w^(j * k)`.
Values butterfly(const Ring& ring, const Values& x);

/// The complex numbers, with `w = exp(-2 pi i / n)`.
const Ring& complex_ring();
/// That `w^k`, in the host's widest precision. Quarter turns are exact.
std::complex<long double> root_of_unity(std::int64_t k, std::int64_t n);

/// The two parts of a complex value, or a real one by itself; and the reverse.
Values parts_of(const Value& x);
Value from_parts(const Values& parts);

}  // namespace tenure::schedules::fft
