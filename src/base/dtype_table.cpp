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

// Each row has: dtype, name, kind, size in bytes, part, storage, compute, {exponent bits, fraction bits},
//               {NumPy, safetensors, StableHLO, DLPack, PJRT, XLA}, with "" or {} where a format lacks the dtype.
// Promotion takes the first row that NumPy has and that holds both operands, so narrower rows come first in each kind.
// clang-format off
constexpr auto number_rows = std::to_array<DTypeRow>({
  {bool_,      "bool",       Kind::Bool,     1,  bool_,    bool_,   bool_,      {},
                {"b1",  "BOOL", "i1",           6, 1, 1}},
  {int8,       "int8",       Kind::Signed,   1,  int8,     int8,    int8,       {},
                {"i1",  "I8",   "i8",           0, 2, 2}},
  {int16,      "int16",      Kind::Signed,   2,  int16,    int16,   int16,      {},
                {"i2",  "I16",  "i16",          0, 3, 3}},
  {int32,      "int32",      Kind::Signed,   4,  int32,    int32,   int32,      {},
                {"i4",  "I32",  "i32",          0, 4, 4}},
  {int64,      "int64",      Kind::Signed,   8,  int64,    int64,   int64,      {},
                {"i8",  "I64",  "i64",          0, 5, 5}},
  {uint8,      "uint8",      Kind::Unsigned, 1,  uint8,    uint8,   uint8,      {},
                {"u1",  "U8",   "ui8",          1, 6, 6}},
  {uint16,     "uint16",     Kind::Unsigned, 2,  uint16,   uint16,  uint16,     {},
                {"u2",  "U16",  "ui16",         1, 7, 7}},
  {uint32,     "uint32",     Kind::Unsigned, 4,  uint32,   uint32,  uint32,     {},
                {"u4",  "U32",  "ui32",         1, 8, 8}},
  {uint64,     "uint64",     Kind::Unsigned, 8,  uint64,   uint64,  uint64,     {},
                {"u8",  "U64",  "ui64",         1, 9, 9}},
  {float16,    "float16",    Kind::Float,    2,  float16,  uint16,  float32,    {5, 10},
                {"f2",  "F16",  "f16",          2, 10, 10}},
  {bfloat16,   "bfloat16",   Kind::Float,    2,  bfloat16, uint16,  float32,    {8, 7},
                {"",    "BF16", "bf16",         4, 13, 16}},
  {float32,    "float32",    Kind::Float,    4,  float32,  float32, float32,    {8, 23},
                {"f4",  "F32",  "f32",          2, 11, 11}},
  {float64,    "float64",    Kind::Float,    8,  float64,  float64, float64,    {11, 52},
                {"f8",  "F64",  "f64",          2, 12, 12}},
  {complex64,  "complex64",  Kind::Complex,  8,  float32,  float32, complex64,  {8, 23},
                {"c8",  "C64",  "complex<f32>", 5, 14, 15}},
  {complex128, "complex128", Kind::Complex,  16, float64,  float64, complex128, {11, 52},
                {"c16", "",     "complex<f64>", 5, 15, 18}},
});
// clang-format on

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

const DTypeRow& detail::row_of(DType dtype) { return dtype_table[static_cast<std::size_t>(dtype)]; }
std::span<const DType> all_dtypes() { return dtype_list; }

DType result_type(DType a, DType b) {
  if (!is_field(a) && !is_field(b)) return promotion_table[static_cast<std::size_t>(a)][static_cast<std::size_t>(b)];
  if (can_cast(a, b)) return b;
  if (can_cast(b, a)) return a;
  fail<TypeError>("{} and {} have no common dtype", dtype_name(a), dtype_name(b));
}

}  // namespace tenure
