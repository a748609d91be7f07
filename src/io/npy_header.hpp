#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "tenure/dtype.hpp"
#include "tenure/shape.hpp"

// The header of a `.npy` file: a magic string, a version, a length, then a Python dict that describes the array.
// These functions touch no file. Their FileErrors give the cause alone; the caller adds the path.

namespace tenure::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// Enough of a file's start for `parse_npy_preamble`.
inline constexpr std::size_t max_npy_preamble_bytes = 12;
inline constexpr std::size_t max_npy_dict_bytes = std::size_t{1} << 20;

/// Where the dict is. The payload follows it.
struct NpyPreamble {
  std::size_t dict_offset_bytes = 0;
  std::size_t dict_size_bytes = 0;
};

struct NpyArray {
  DType dtype = float64;
  std::endian byte_order = std::endian::native;
  bool fortran_order = false;
  Shape shape;
};

/// `start` begins with the magic string.
NpyPreamble parse_npy_preamble(std::string_view start);
NpyArray parse_npy_dict(std::string_view dict);

bool npy_can_name(DType dtype);
/// Everything before the payload of a row-major array: 4096 bytes, so that the payload can be mapped.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace tenure::io
