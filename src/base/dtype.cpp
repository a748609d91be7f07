#include "base/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <ostream>

#include "base/error.hpp"
#include "base/escape.hpp"

namespace tenure {
namespace {

using detail::FloatLayout;
using detail::row_of;

Bits all_ones(DType dtype) { return ~Bits{0} >> (64 - bit_width(dtype)); }

Bits narrow_float_bits(const FloatLayout& layout, double value) {
  const Bits sign = std::signbit(value) ? layout.sign_bit() : 0;
  if (std::isnan(value)) return sign | layout.quiet_nan_bits();
  if (std::isinf(value)) return sign | layout.overflow_bits();
  // Subnormals are spaced like the smallest normal numbers, and a significand that rounds up carries into the exponent.
  const int exponent = value == 0 ? 1 - layout.bias() : std::max(std::ilogb(value), 1 - layout.bias());
  const auto significand =
      static_cast<Bits>(std::nearbyint(std::ldexp(std::abs(value), layout.fraction_bits - exponent)));
  const Bits binades = static_cast<Bits>(exponent + layout.bias() - 1) << layout.fraction_bits;
  return sign | std::min(binades + significand, layout.overflow_bits());
}

double narrow_float_value(const FloatLayout& layout, Bits bits) {
  const Bits magnitude = bits & (layout.sign_bit() - 1);
  const int field = std::max(static_cast<int>(magnitude >> layout.fraction_bits), 1);
  const Bits significand = magnitude - (static_cast<Bits>(field - 1) << layout.fraction_bits);
  double value = std::ldexp(static_cast<double>(significand), field - layout.bias() - layout.fraction_bits);
  if (magnitude >= layout.overflow_bits()) value = std::numeric_limits<double>::quiet_NaN();
  if (magnitude == layout.overflow_bits() && layout.has_infinity) value = std::numeric_limits<double>::infinity();
  return (bits & layout.sign_bit()) != 0 ? -value : value;
}

/// bool, then integers, then floats, then complex numbers.
int category(DType dtype) { return is_complex(dtype) ? 3 : is_float(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

}  // namespace

std::string_view dtype_name(DType dtype) { return row_of(dtype).name; }
std::size_t itemsize(DType dtype) { return row_of(dtype).size_bytes; }
DTypeKind kind_of(DType dtype) { return row_of(dtype).kind; }
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << dtype_name(dtype); }

std::optional<DType> dtype_from_name(std::string_view name) {
  for (const DType dtype : all_dtypes()) {
    if (dtype_name(dtype) == name) return dtype;
  }
  constexpr std::array<std::pair<std::string_view, DType>, 5> other_names = {
      {{"bf16", bfloat16}, {"fp16", float16}, {"half", float16}, {"fp32", float32}, {"fp64", float64}}};
  for (const auto& [other_name, dtype] : other_names) {
    if (other_name == name) return dtype;
  }
  return std::nullopt;
}

std::optional<DType> find_dtype(DTypeKind kind, std::size_t size_bytes) {
  for (const DType dtype : all_dtypes()) {
    if (kind_of(dtype) == kind && itemsize(dtype) == size_bytes && is_in_numpy(dtype)) return dtype;
  }
  return std::nullopt;
}

bool can_convert(DType from, DType to) {
  if (from == to || to == bool_) return true;
  if (is_field(from)) return is_integer(to) || (is_extension(to) && part_dtype(to) == from);
  return is_field(to) ? !is_inexact(from) : is_complex(to) || !is_complex(from);
}

DType signed_like(DType dtype) { return find_dtype(DTypeKind::Signed, itemsize(dtype)).value(); }
DType unsigned_like(DType dtype) { return find_dtype(DTypeKind::Unsigned, itemsize(dtype)).value(); }

DType result_type_with_weak(DType strong, DType weak) {
  if (is_field(strong)) return result_type(strong, weak);
  if (category(weak) <= category(strong)) return strong;
  if (is_complex(weak)) return is_float(strong) ? result_type(strong, complex64) : complex128;
  return is_float(weak) ? float64 : int64;
}

bool can_cast(DType from, DType to) {
  if (is_field(from) || is_field(to)) return is_field(to) && can_convert(from, to);
  return result_type(from, to) == to;
}

FloatInfo finfo(DType dtype) {
  if (!is_inexact(dtype)) fail<ValueError>("finfo: {} is not a floating dtype", dtype_name(dtype));
  const DType part = part_dtype(dtype);
  const FloatLayout& layout = row_of(part).layout;
  const double largest = float_value(part, layout.overflow_bits() - 1);
  return {part,    bit_width(part), std::ldexp(1.0, -layout.fraction_bits),
          largest, -largest,        std::ldexp(1.0, 1 - layout.bias())};
}

IntegerInfo iinfo(DType dtype) {
  if (!is_integer(dtype)) fail<ValueError>("iinfo: {} is not an integer dtype", dtype_name(dtype));
  return {dtype, bit_width(dtype), highest_bits(dtype), integer_value(dtype, lowest_bits(dtype))};
}

Bits integer_bits(DType dtype, std::int64_t value) {
  if (dtype == bool_) return value != 0 ? 1 : 0;
  if (is_field(dtype)) return field_bits(field_of(dtype), value);
  if (is_inexact(dtype)) return float_bits(dtype, static_cast<double>(value));
  return static_cast<Bits>(value) & all_ones(dtype);
}

Bits float_bits(DType dtype, double value) {
  ensure(is_inexact(dtype), "a floating constant needs a floating dtype");
  if (is_narrow_float(dtype)) return narrow_float_bits(row_of(dtype).layout, value);
  return part_dtype(dtype) == float32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                      : std::bit_cast<Bits>(value);
}

Bits lowest_bits(DType dtype) {
  if (is_float(dtype)) return highest_bits(dtype) | float_layout(dtype).sign_bit();
  return is_signed(dtype) ? highest_bits(dtype) + 1 : 0;
}

Bits highest_bits(DType dtype) {
  if (is_float(dtype)) return float_layout(dtype).overflow_bits() - (float_layout(dtype).has_infinity ? 0 : 1);
  if (dtype == bool_) return 1;
  return is_signed(dtype) ? all_ones(dtype) >> 1 : all_ones(dtype);
}

std::int64_t integer_value(DType dtype, Bits bits) {
  const bool negative = is_signed(dtype) && bits > highest_bits(dtype);
  return static_cast<std::int64_t>(negative ? bits | ~all_ones(dtype) : bits);
}

double float_value(DType dtype, Bits bits) {
  if (is_narrow_float(dtype)) return narrow_float_value(row_of(dtype).layout, bits);
  return dtype == float32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

bool isdtype(DType dtype, std::string_view kind) {
  if (kind == "bool") return dtype == bool_;
  if (kind == "signed integer") return is_signed(dtype);
  if (kind == "unsigned integer") return is_unsigned(dtype);
  if (kind == "integral") return is_integer(dtype);
  if (kind == "real floating") return is_float(dtype);
  if (kind == "complex floating") return is_complex(dtype);
  if (kind == "field") return is_field(dtype);
  if (kind == "numeric") return dtype != bool_ && !is_field(dtype);
  fail<ValueError>(
      "isdtype: unknown kind {}; the kinds are bool, signed integer, unsigned integer, integral, real floating, "
      "complex floating, numeric and field",
      in_quotes(kind));
}

}  // namespace tenure
