#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tenure/detail/dtype_table.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/shape.hpp"

namespace tenure {

/// The integers modulo a prime, and their extension by a root of `x^degree - nonresidue`. The degree is a power of two.
struct Field {
  DType base;
  std::string_view base_name;
  DType extension;
  std::string_view extension_name;
  std::uint64_t modulus;
  std::uint64_t generator;
  int degree;
  std::uint64_t nonresidue;

  /// If so, an element is stored in Montgomery form: times 2^32, in a `uint32`. Otherwise it is stored as a plain
  /// `uint64`.
  constexpr bool is_montgomery() const { return modulus < std::uint64_t{1} << 31; }
  /// The group of the elements that are not zero has an odd order times 2 to this.
  constexpr int two_adicity() const { return std::countr_zero(modulus - 1); }
  constexpr DType word() const { return is_montgomery() ? uint32 : uint64; }
};

/// Any odd prime below 2^31 can be added as a row. Goldilocks, the last row, has arithmetic of its own.
inline constexpr std::array fields = {
    Field{koalabear, "koalabear", koalabear4, "koalabear4", 0x7f00'0001, 3, 4, 3},
    Field{babybear, "babybear", babybear4, "babybear4", 0x7800'0001, 31, 4, 11},
    Field{goldilocks, "goldilocks", goldilocks2, "goldilocks2", 0xffff'ffff'0000'0001, 7, 2, 7},
};

/// Of a base or an extension.
const Field& field_of(DType dtype);

inline bool is_field(DType dtype) { return detail::row_of(dtype).kind == DTypeKind::Field; }
inline bool is_extension(DType dtype) { return is_field(dtype) && field_of(dtype).extension == dtype; }

/// An array as plain words: for a field, its unsigned dtype, and an extension's coefficients as a last axis.
std::pair<DType, Shape> as_words(DType dtype, Shape shape);

/// The integer modulo the field's prime, from 0 to below the modulus.
std::uint64_t residue(const Field& field, __int128_t integer);
/// That residue in the form in which it is stored.
std::uint64_t field_bits(const Field& field, __int128_t integer);

// Arithmetic on the host, on residues.

inline std::uint64_t field_product(const Field& field, std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(__uint128_t{a} * b % field.modulus);
}
std::uint64_t field_power(const Field& field, std::uint64_t base, std::uint64_t exponent);
inline std::uint64_t field_inverse(const Field& field, std::uint64_t x) {
  return field_power(field, x, field.modulus - 2);
}
/// `w^k`, where `w = generator^((modulus - 1) / n)` has the order `n`. `k` may be negative.
std::uint64_t field_root(const Field& field, std::int64_t k, std::int64_t n);

/// The number of a field's elements that are not zero.
__uint128_t group_order(DType dtype);

}  // namespace tenure
