#pragma once

#include <complex>
#include <functional>
#include <vector>

#include "compiler/schedules/fft/transform.hpp"
#include "library/ops/support.hpp"

// Tables of roots of unity. Complex ones are computed in the host's widest precision, and rounded once. All are kept on
// the device.

namespace tenure::fft {

using Wide = std::complex<long double>;

/// The dtype and the device of a table.
struct Home {
  DType dtype;
  runtime::Context& context;
};

/// Tables of up to so many entries are computed on the host, in a few milliseconds.
inline constexpr std::int64_t max_host_entries = 1 << 15;

/// What `make` gives, or gave earlier for the same key.
Tensor remembered(const Home& home, KeyBuilder key, const std::function<Tensor()>& make);
Tensor uploaded(const Home& home, const std::vector<Wide>& entries);
/// Of a prime field.
Tensor uploaded(const Home& home, const std::vector<std::uint64_t>& residues);
/// Of either.
Tensor uploaded(const Home& home, const schedules::fft::RootPowers& roots);

/// `function` of the integers below `count`, on the device of `beside`. `name` and `parameter` tell it from others. A
/// short one is remembered, since fusion would otherwise give it a kernel of its own wherever it is broadcast.
Tensor tabulated(std::string_view name, std::int64_t parameter, std::int64_t count, const Tensor& beside,
                 const std::function<Tensor(const Tensor&)>& function);

/// For each `k` below `count`, `exp(-2 pi i e / order)` with the exponent `e = square * k * k + linear * k + constant`.
struct Roots {
  std::vector<Wide> on_host() const;

  std::int64_t count = 1;
  std::int64_t order = 1;
  std::int64_t square = 0;
  std::int64_t linear = 0;
  std::int64_t constant = 0;
};

Tensor table_of(const Home& home, const Roots& roots);

/// The matrix of `w^(row * column * step)`, where `w` is the root of that order. Its rows may be in bit-reversed order.
Tensor twiddle_matrix(const Home& home, std::int64_t rows, std::int64_t columns, std::int64_t step, std::int64_t order,
                      bool is_bit_reversed);

}  // namespace tenure::fft
