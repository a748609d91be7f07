#include "base/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <ostream>

#include "base/error.hpp"

namespace tenure {
namespace {

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  DTypeKind kind;
  std::size_t size_bytes;
};

constexpr std::array<DTypeInfo, 11> dtype_table = {{
    {bool_, "bool", DTypeKind::Bool, 1},
    {int8, "int8", DTypeKind::Signed, 1},
    {int16, "int16", DTypeKind::Signed, 2},
    {int32, "int32", DTypeKind::Signed, 4},
    {int64, "int64", DTypeKind::Signed, 8},
    {uint8, "uint8", DTypeKind::Unsigned, 1},
    {uint16, "uint16", DTypeKind::Unsigned, 2},
    {uint32, "uint32", DTypeKind::Unsigned, 4},
    {uint64, "uint64", DTypeKind::Unsigned, 8},
    {float32, "float32", DTypeKind::Float, 4},
    {float64, "float64", DTypeKind::Float, 8},
}};

constexpr auto dtype_list = [] {
  std::array<DType, dtype_table.size()> list{};
  for (const DTypeInfo& row : dtype_table) list[static_cast<std::size_t>(row.dtype)] = row.dtype;
  return list;
}();

const DTypeInfo& info(DType dtype) { return dtype_table[static_cast<std::size_t>(dtype)]; }

Bits all_ones(DType dtype) { return ~Bits{0} >> (64 - bit_width(dtype)); }

}  // namespace

std::span<const DType> all_dtypes() { return dtype_list; }
std::string_view dtype_name(DType dtype) { return info(dtype).name; }
std::size_t itemsize(DType dtype) { return info(dtype).size_bytes; }
DTypeKind kind_of(DType dtype) { return info(dtype).kind; }
std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << dtype_name(dtype); }

std::optional<DType> dtype_from_name(std::string_view name) {
  for (const DTypeInfo& row : dtype_table) {
    if (row.name == name) return row.dtype;
  }
  return std::nullopt;
}

std::optional<DType> find_dtype(DTypeKind kind, std::size_t size_bytes) {
  for (const DTypeInfo& row : dtype_table) {
    if (row.kind == kind && row.size_bytes == size_bytes) return row.dtype;
  }
  return std::nullopt;
}

DType signed_like(DType dtype) { return find_dtype(DTypeKind::Signed, itemsize(dtype)).value(); }
DType unsigned_like(DType dtype) { return find_dtype(DTypeKind::Unsigned, itemsize(dtype)).value(); }

DType result_type(DType a, DType b) {
  if (kind_of(a) == kind_of(b)) return itemsize(a) >= itemsize(b) ? a : b;
  if (kind_of(a) > kind_of(b)) std::swap(a, b);
  if (a == bool_) return b;
  // A type of another kind holds every value of an integer type only if it is twice as wide.
  const auto [holder, held] = is_float(b) ? std::pair(b, a) : std::pair(a, b);
  return find_dtype(kind_of(holder), std::max(itemsize(holder), 2 * itemsize(held))).value_or(float64);
}

Bits integer_bits(DType dtype, std::int64_t value) {
  if (dtype == bool_) return value != 0 ? 1 : 0;
  if (is_float(dtype)) return float_bits(dtype, static_cast<double>(value));
  return static_cast<Bits>(value) & all_ones(dtype);
}

Bits float_bits(DType dtype, double value) {
  ensure(is_float(dtype), "a floating constant needs a floating dtype");
  return dtype == float32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value)) : std::bit_cast<Bits>(value);
}

Bits lowest_bits(DType dtype) {
  if (is_float(dtype)) return float_bits(dtype, -std::numeric_limits<double>::infinity());
  return is_signed(dtype) ? highest_bits(dtype) + 1 : 0;
}

Bits highest_bits(DType dtype) {
  if (is_float(dtype)) return float_bits(dtype, std::numeric_limits<double>::infinity());
  if (dtype == bool_) return 1;
  return is_signed(dtype) ? all_ones(dtype) >> 1 : all_ones(dtype);
}

std::int64_t integer_value(DType dtype, Bits bits) {
  const bool negative = is_signed(dtype) && bits > highest_bits(dtype);
  return static_cast<std::int64_t>(negative ? bits | ~all_ones(dtype) : bits);
}

double float_value(DType dtype, Bits bits) {
  return dtype == float32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

}  // namespace tenure
