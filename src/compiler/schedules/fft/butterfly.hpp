#pragma once

#include <complex>
#include <vector>

#include "compiler/trace/value.hpp"

// The discrete Fourier transform of a few values in registers. Of complex numbers it takes the roots of unity
// `w = exp(-2 pi i / n)`. Of a field's elements it takes those of `field_root`, and their count is a power of two.

namespace tenure::schedules::fft {

using tracing::Value;
using Values = std::vector<Value>;

/// Element `k` of the result is the sum of `x[j] * w^(j * k)`.
Values butterfly(const Values& x);

/// The product with a root of unity from a table. An extension's roots are in its base field.
Value twiddled(const Value& x, const Value& twiddle);

/// The complex `w^k`, in the host's widest precision. Quarter turns are exact.
std::complex<long double> root_of_unity(std::int64_t k, std::int64_t n);

/// The two parts of a complex value, the coefficients of an extension's element, or any other value by itself; and the
/// reverse.
Values parts_of(const Value& x);
Value from_parts(const Values& parts);

}  // namespace tenure::schedules::fft
