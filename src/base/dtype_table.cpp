// The table of dtypes, and the promotion rule that follows from it. docs/contributing.md says how to add a row.

#include "tenure/detail/dtype_table.hpp"

#include <algorithm>
#include <array>

#include "base/dtype.hpp"
#include "base/error.hpp"

namespace tenure {
namespace {

using detail::DTypeRow;
using Kind = DTypeKind;

// Each row has: dtype, name, kind, size in bytes, part, storage, compute, {exponent bits, fraction bits}; and then its
// name in each outside format that has it. See DTypeRow and OutsideNames.
// Promotion takes the first row that NumPy has and that holds both operands, so narrower rows come first in each kind.
// clang-format off
constexpr auto number_rows = std::to_array<DTypeRow>({
  {bool_,      "bool",       Kind::Bool,     1,  bool_,    bool_,   bool_,      {},
   {.numpy = "b1", .safetensors = "BOOL", .stablehlo = "i1", .dlpack = 6, .pjrt = 1, .xla = 1}},
  {int8,       "int8",       Kind::Signed,   1,  int8,     int8,    int8,       {},
   {.numpy = "i1", .safetensors = "I8", .stablehlo = "i8", .dlpack = 0, .pjrt = 2, .xla = 2}},
  {int16,      "int16",      Kind::Signed,   2,  int16,    int16,   int16,      {},
   {.numpy = "i2", .safetensors = "I16", .stablehlo = "i16", .dlpack = 0, .pjrt = 3, .xla = 3}},
  {int32,      "int32",      Kind::Signed,   4,  int32,    int32,   int32,      {},
   {.numpy = "i4", .safetensors = "I32", .stablehlo = "i32", .dlpack = 0, .pjrt = 4, .xla = 4}},
  {int64,      "int64",      Kind::Signed,   8,  int64,    int64,   int64,      {},
   {.numpy = "i8", .safetensors = "I64", .stablehlo = "i64", .dlpack = 0, .pjrt = 5, .xla = 5}},
  {uint8,      "uint8",      Kind::Unsigned, 1,  uint8,    uint8,   uint8,      {},
   {.numpy = "u1", .safetensors = "U8", .stablehlo = "ui8", .dlpack = 1, .pjrt = 6, .xla = 6}},
  {uint16,     "uint16",     Kind::Unsigned, 2,  uint16,   uint16,  uint16,     {},
   {.numpy = "u2", .safetensors = "U16", .stablehlo = "ui16", .dlpack = 1, .pjrt = 7, .xla = 7}},
  {uint32,     "uint32",     Kind::Unsigned, 4,  uint32,   uint32,  uint32,     {},
   {.numpy = "u4", .safetensors = "U32", .stablehlo = "ui32", .dlpack = 1, .pjrt = 8, .xla = 8}},
  {uint64,     "uint64",     Kind::Unsigned, 8,  uint64,   uint64,  uint64,     {},
   {.numpy = "u8", .safetensors = "U64", .stablehlo = "ui64", .dlpack = 1, .pjrt = 9, .xla = 9}},
  {float8_e4m3fn, "float8_e4m3fn", Kind::Float, 1, float8_e4m3fn, uint8, float32, {4, 3, false},
   {.safetensors = "F8_E4M3", .stablehlo = "f8E4M3FN", .dlpack = 10, .pjrt = 17, .xla = 20}},
  {float8_e5m2, "float8_e5m2", Kind::Float,  1,  float8_e5m2, uint8, float32,   {5, 2},
   {.safetensors = "F8_E5M2", .stablehlo = "f8E5M2", .dlpack = 12, .pjrt = 16, .xla = 19}},
  {float16,    "float16",    Kind::Float,    2,  float16,  uint16,  float32,    {5, 10},
   {.numpy = "f2", .safetensors = "F16", .stablehlo = "f16", .dlpack = 2, .pjrt = 10, .xla = 10}},
  {bfloat16,   "bfloat16",   Kind::Float,    2,  bfloat16, uint16,  float32,    {8, 7},
   {.safetensors = "BF16", .stablehlo = "bf16", .dlpack = 4, .pjrt = 13, .xla = 16}},
  {float32,    "float32",    Kind::Float,    4,  float32,  float32, float32,    {8, 23},
   {.numpy = "f4", .safetensors = "F32", .stablehlo = "f32", .dlpack = 2, .pjrt = 11, .xla = 11}},
  {float64,    "float64",    Kind::Float,    8,  float64,  float64, float64,    {11, 52},
   {.numpy = "f8", .safetensors = "F64", .stablehlo = "f64", .dlpack = 2, .pjrt = 12, .xla = 12}},
  {complex64,  "complex64",  Kind::Complex,  8,  float32,  float32, complex64,  {8, 23},
   {.numpy = "c8", .safetensors = "C64", .stablehlo = "complex<f32>", .dlpack = 5, .pjrt = 14, .xla = 15}},
  {complex128, "complex128", Kind::Complex,  16, float64,  float64, complex128, {11, 52},
   {.numpy = "c16", .stablehlo = "complex<f64>", .dlpack = 5, .pjrt = 15, .xla = 18}},
});
// clang-format on

/// What the conversions of compiler/math/narrow_float.cpp can do. They round a wide integer to 11 bits first, which
/// must be two more than the float keeps, unless the float overflows there anyway.
constexpr bool can_be_converted(const DTypeRow& row) {
  const auto [exponent_bits, fraction_bits, has_infinity] = row.layout;
  return row.compute == row.dtype ||
         (row.compute == float32 && row.size_bytes <= 2 &&
          1 + exponent_bits + fraction_bits == 8 * static_cast<int>(row.size_bytes) &&
          exponent_bits <= (has_infinity ? 8 : 7) && fraction_bits >= 1 && (fraction_bits <= 8 || exponent_bits <= 5));
}
static_assert(std::ranges::all_of(number_rows, can_be_converted), "a narrow float has a layout that kernels lack");

/// By DType, with the rows of base/field.hpp. Fields have no name in any outside format.
constexpr auto dtype_table = [] {
  std::array<DTypeRow, number_rows.size() + 2 * fields.size()> table{};
  const auto enter = [&](const DTypeRow& row) { table.at(static_cast<std::size_t>(row.dtype)) = row; };
  for (const DTypeRow& row : number_rows) enter(row);
  for (const Field& field : fields) {
    const std::size_t size_bytes = field.is_montgomery() ? 4 : 8;
    enter({field.base, field.base_name, Kind::Field, size_bytes, field.base, field.word(), field.base});
    enter({field.extension, field.extension_name, Kind::Field, size_bytes * static_cast<std::size_t>(field.degree),
           field.base, field.word(), field.extension});
  }
  return table;
}();
static_assert(dtype_table.size() == detail::dtype_count, "dtype_count must count the rows");
static_assert(std::ranges::none_of(dtype_table, [](const DTypeRow& row) { return row.name.empty(); }),
              "each DType needs exactly one row");

constexpr auto dtype_list = [] {
  std::array<DType, dtype_table.size()> list{};
  std::ranges::transform(dtype_table, list.begin(), &DTypeRow::dtype);
  return list;
}();

/// The bits of the largest magnitude of a bool or an integer, or of a float's significand.
constexpr int precision_bits(const DTypeRow& row) {
  if (row.kind == Kind::Float || row.kind == Kind::Complex) return row.layout.fraction_bits + 1;
  return row.kind == Kind::Bool ? 1 : 8 * static_cast<int>(row.size_bytes) - (row.kind == Kind::Signed ? 1 : 0);
}

/// Whether every value of `held` is one of `holder`.
constexpr bool holds(const DTypeRow& holder, const DTypeRow& held) {
  if (held.kind == Kind::Bool) return true;
  if (precision_bits(holder) < precision_bits(held)) return false;
  if (holder.kind != Kind::Float && holder.kind != Kind::Complex)
    return held.kind == holder.kind || (held.kind == Kind::Unsigned && holder.kind == Kind::Signed);
  if (held.kind != Kind::Float && held.kind != Kind::Complex) return precision_bits(held) <= holder.layout.bias() + 1;
  return held.kind <= holder.kind && held.layout.exponent_bits <= holder.layout.exponent_bits;
}

/// NumPy's rule: the narrowest dtype that holds both. Where none does, as for 64-bit integers, the widest float.
constexpr DType promoted(const DTypeRow& a, const DTypeRow& b) {
  if (holds(a, b)) return a.dtype;
  if (holds(b, a)) return b.dtype;
  for (const DTypeRow& row : number_rows) {
    if (!row.outside.numpy.empty() && holds(row, a) && holds(row, b)) return row.dtype;
  }
  return a.kind == Kind::Complex || b.kind == Kind::Complex ? complex128 : float64;
}

constexpr auto promotion_table = [] {
  std::array<std::array<DType, dtype_table.size()>, dtype_table.size()> table{};
  for (const DTypeRow& a : number_rows) {
    for (const DTypeRow& b : number_rows)
      table[static_cast<std::size_t>(a.dtype)][static_cast<std::size_t>(b.dtype)] = promoted(a, b);
  }
  return table;
}();

}  // namespace

constinit const DTypeRow* const detail::dtype_rows = dtype_table.data();
std::span<const DType> all_dtypes() { return dtype_list; }

DType result_type(DType a, DType b) {
  if (!is_field(a) && !is_field(b)) return promotion_table[static_cast<std::size_t>(a)][static_cast<std::size_t>(b)];
  if (can_cast(a, b)) return b;
  if (can_cast(b, a)) return a;
  fail<TypeError>("{} and {} have no common dtype", dtype_name(a), dtype_name(b));
}

}  // namespace tenure
