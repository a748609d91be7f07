#pragma once

#include <bit>
#include <optional>
#include <string>
#include <string_view>

#include "tenure/dtype.hpp"

// NumPy's strings for dtypes, such as "<f4" and "|S10", which `.npy` and Zarr 2 use.

namespace tenure::io {

struct NumpyType {
  /// None if Tenure lacks it. `cause` then says so.
  std::optional<DType> dtype = std::nullopt;
  std::endian byte_order = std::endian::native;
  std::uint64_t size_bytes = 0;
  std::string cause = {};
};

/// Throws BadContent for objects, and for what is no dtype.
NumpyType parse_numpy_type(std::string_view text);

/// In the host's byte order. Empty if NumPy has no string for it.
std::string format_numpy_type(DType dtype);

}  // namespace tenure::io
