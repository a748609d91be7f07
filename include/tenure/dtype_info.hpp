#pragma once

#include <cstdint>
#include <span>

#include "tenure/dtype.hpp"

namespace tenure {

/// Later versions may add kinds.
enum class DTypeKind : std::uint8_t { Bool, Signed, Unsigned, Float, Complex };

std::span<const DType> all_dtypes();
DTypeKind kind_of(DType dtype);

/// Whether `result_type(from, to)` is `to`: NumPy's safe casting.
bool can_cast(DType from, DType to);

struct FloatInfo {
  /// For a complex dtype, that of its parts.
  DType dtype;
  int bits;
  double eps;
  double max;
  double min;
  double smallest_normal;
};

struct IntegerInfo {
  DType dtype;
  int bits;
  std::uint64_t max;
  std::int64_t min;
};

/// These throw ValueError for a dtype of another kind.
FloatInfo finfo(DType dtype);
IntegerInfo iinfo(DType dtype);

}  // namespace tenure
