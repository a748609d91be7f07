#pragma once

#include <functional>

#include "io/formats/member.hpp"

// The header of a `.npy` file: a magic string, a version, a length, then a Python dict that describes the array.

namespace tenure::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Gives the next bytes: fewer than asked for only at the end.
using ReadNext = std::function<std::string(std::size_t max_bytes)>;

/// Reads the header and nothing more, so the elements are not known to be there. Throws BadContent.
Payload read_npy_header(const ReadNext& read_next);
/// The same, from the start of a file.
Payload read_npy_header(const InputFile& file);

bool npy_can_name(DType dtype);
/// Everything before the elements of a row-major array, padded to a multiple of `alignment_bytes`.
std::string format_npy_header(DType dtype, const Shape& shape, std::size_t alignment_bytes);

}  // namespace tenure::io
