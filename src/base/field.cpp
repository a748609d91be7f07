#include "base/field.hpp"

#include "base/error.hpp"

namespace tenure {

const Field& field_of(DType dtype) {
  for (const Field& field : fields) {
    if (field.base == dtype || field.extension == dtype) return field;
  }
  broken("the dtype is no field");
}

std::pair<DType, Shape> as_words(DType dtype, Shape shape) {
  if (is_extension(dtype)) shape.push_back(field_of(dtype).degree);
  return {is_field(dtype) ? field_of(dtype).word() : dtype, std::move(shape)};
}

std::uint64_t residue(const Field& field, __int128_t integer) {
  const __int128_t rest = integer % field.modulus;
  return static_cast<std::uint64_t>(rest < 0 ? rest + field.modulus : rest);
}

std::uint64_t field_bits(const Field& field, __int128_t integer) {
  const std::uint64_t canonical = residue(field, integer);
  return field.is_montgomery() ? (canonical << 32) % field.modulus : canonical;
}

std::uint64_t field_power(const Field& field, std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = field_product(field, base, base)) {
    if (exponent % 2 == 1) result = field_product(field, result, base);
  }
  return result;
}

std::uint64_t field_root(const Field& field, std::int64_t k, std::int64_t n) {
  const std::uint64_t step = (field.modulus - 1) / static_cast<std::uint64_t>(n);
  return field_power(field, field.generator, step * static_cast<std::uint64_t>((k % n + n) % n));
}

__uint128_t group_order(DType dtype) {
  __uint128_t size = 1;
  for (int part = 0; part < field_info(dtype).degree; ++part) size *= field_of(dtype).modulus;
  return size - 1;
}

FieldInfo field_info(DType dtype) {
  if (!is_field(dtype)) fail<ValueError>("field_info: {} is not a field", dtype_name(dtype));
  const Field& field = field_of(dtype);
  return {.modulus = field.modulus,
          .generator = field.generator,
          .two_adicity = field.two_adicity(),
          .degree = is_extension(dtype) ? field.degree : 1,
          .nonresidue = field.nonresidue,
          .base = field.base,
          .extension = field.extension,
          .two_adic_root = field_root(field, 1, std::int64_t{1} << field.two_adicity())};
}

}  // namespace tenure
