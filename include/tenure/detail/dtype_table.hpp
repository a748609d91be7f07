#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "tenure/dtype_info.hpp"

// All that Tenure knows about a dtype. The rows are in src/base/dtype_table.cpp.

namespace tenure::detail {
#pragma GCC visibility push(default)

/// The fields of a binary float in the manner of IEEE 754, after its sign bit: with subnormals, infinities and NaNs.
struct FloatLayout {
  int exponent_bits = 0;
  int fraction_bits = 0;
  /// Without infinities, the highest exponent holds numbers too, and only the highest pattern is NaN.
  bool has_infinity = true;

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr std::uint64_t sign_bit() const { return std::uint64_t{1} << (exponent_bits + fraction_bits); }
  /// What follows the largest number, and what larger ones round to: infinity, or else NaN.
  constexpr std::uint64_t overflow_bits() const {
    return sign_bit() - (std::uint64_t{1} << (has_infinity ? fraction_bits : 0));
  }
  constexpr std::uint64_t quiet_nan_bits() const { return overflow_bits() | std::uint64_t{1} << (fraction_bits - 1); }
  friend bool operator==(const FloatLayout&, const FloatLayout&) = default;
};

/// What a dtype is called outside Tenure. Each is empty where that format lacks the dtype.
struct OutsideNames {
  /// NumPy's code, without the byte order, as in a `.npy` file.
  std::string_view numpy = {};
  std::string_view safetensors = {};
  /// MLIR's element type.
  std::string_view stablehlo = {};
  /// `DLDataTypeCode` in dlpack.h.
  std::optional<int> dlpack = {};
  /// `PJRT_Buffer_Type` in pjrt_c_api.h.
  std::optional<int> pjrt = {};
  /// `PrimitiveType` in xla_data.proto.
  std::optional<int> xla = {};
};

struct DTypeRow {
  DType dtype = bool_;
  std::string_view name = {};
  DTypeKind kind = DTypeKind::Bool;
  std::size_t size_bytes = 0;
  /// An element is one or more neighbouring values of this dtype: a complex number has two, and an extension has its
  /// coefficients. For any other it is the dtype itself.
  DType part = bool_;
  /// The type that holds a part in emitted code, which has only bool, integers, `float32` and `float64`.
  DType storage = bool_;
  /// What its arithmetic is done in. The result is rounded back.
  DType compute = bool_;
  /// Of a float, or of a complex number's parts.
  FloatLayout layout = {};
  OutsideNames outside = {};
};

/// The table's length, which is checked where it is made.
inline constexpr std::size_t dtype_count = 23;

/// The first row of the table.
extern const DTypeRow* const dtype_rows;
#pragma GCC visibility pop

inline const DTypeRow& row_of(DType dtype) { return dtype_rows[static_cast<std::size_t>(dtype)]; }

/// The dtype with this name in an outside format: `find_outside(&OutsideNames::safetensors, "BF16")`.
template <class Column, class Name>
std::optional<DType> find_outside(Column OutsideNames::*column, const Name& name) {
  for (const DType dtype : all_dtypes()) {
    const Column& own = row_of(dtype).outside.*column;
    if (own != Column{} && own == name) return dtype;
  }
  return std::nullopt;
}

}  // namespace tenure::detail
