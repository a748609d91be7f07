#pragma once

#include <functional>

#include "io/formats/member.hpp"
#include "io/formats/numpy_type.hpp"

// The header of a `.npy` file: a magic string, a version, a length, then a Python dict that describes the array.

namespace tenure::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// A field of a structured dtype. One within another is named "outer/inner".
struct RecordField {
  std::string name;
  /// As in the file: a Python literal.
  std::string type_text;
  NumpyType type;
  /// Of the field within one record.
  Shape shape;
  std::uint64_t offset_bytes = 0;
};

struct NpyHeader {
  /// Of a structured array, it is the bytes of the records.
  Payload payload;
  std::vector<RecordField> fields = {};
};

/// Gives the next bytes: fewer than asked for only at the end.
using ReadNext = std::function<std::string(std::size_t max_bytes)>;

/// Reads the header and nothing more, so the elements are not known to be there. Throws BadContent.
NpyHeader read_npy_header(const ReadNext& read_next);
/// The same, from the start of a file.
NpyHeader read_npy_header(const InputFile& file);

/// Everything before the elements, padded to a multiple of `alignment_bytes`.
std::string format_npy_header(const Declaration& array, std::size_t alignment_bytes);

}  // namespace tenure::io
