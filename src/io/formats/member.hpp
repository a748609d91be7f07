#pragma once

#include <bit>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/files/input_file.hpp"
#include "tenure/dtype.hpp"
#include "tenure/file_format.hpp"
#include "tenure/shape.hpp"

// What every format's header comes down to.

namespace tenure::io {

struct ArrayHeader {
  DType dtype = float64;
  std::endian byte_order = std::endian::native;
  bool fortran_order = false;
  Shape shape = {};
};

/// A deflate stream in a file, and what it claims to inflate to.
struct Deflated {
  std::uint64_t offset_bytes = 0;
  std::uint64_t compressed_bytes = 0;
  std::uint64_t size_bytes = 0;
  std::uint32_t checksum = 0;
};

/// The CRC-32s of a zip member that is not compressed.
struct StoredChecksum {
  /// Of the `.npy` header, as it was read.
  std::uint32_t of_header = 0;
  /// What the archive gives for the header and the elements together.
  std::uint32_t stated = 0;
};

/// The location and header of an array whose elements are in the file.
struct Payload {
  ArrayHeader array;
  /// The offset of the elements in the file, or in the inflated data if `deflated` is set.
  std::uint64_t start_bytes = 0;
  std::optional<Deflated> deflated = std::nullopt;
  std::optional<StoredChecksum> checksum = std::nullopt;
};

/// A member as a zip archive's directory gives it. Its own headers are read only when it is wanted.
struct ZipEntry {
  std::string name;
  std::uint16_t flags = 0;
  std::uint16_t method = 0;
  std::uint32_t checksum = 0;
  std::uint64_t compressed_bytes = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t header_offset_bytes = 0;
  /// The offset of the next member or of the directory, which this member must not reach past.
  std::uint64_t limit_bytes = 0;
};

/// A member that cannot be loaded, with what is known of it.
struct Unreadable {
  std::string cause;
  std::string dtype_text = {};
  std::optional<Shape> shape = std::nullopt;
  std::uint64_t size_bytes = 0;
};

struct Member {
  std::string name;
  std::shared_ptr<const InputFile> file;
  std::variant<Payload, ZipEntry, Unreadable> content;
};

struct Listing {
  std::vector<Member> members;
  Metadata metadata = {};
};

/// What is to be written under a name.
struct Declaration {
  std::string name;
  DType dtype = float64;
  Shape shape = {};
};

}  // namespace tenure::io
