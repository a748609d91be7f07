#pragma once

#include <bit>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/shape.hpp"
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

/// The elements at the row-major positions `dot(index, strides)` of what is stored.
struct StridedView {
  Shape shape;
  Shape strides;
};

/// The stored bytes are blocks of quantised weights.
struct Quantized {
  /// GGUF's name of the type.
  std::string_view type;
  Shape shape;
};

/// The stored values are packed by the CF conventions.
struct Packed {
  /// What the stored integers are read as, which `_Unsigned` may change.
  DType stored_dtype = float64;
  DType dtype = float64;
  std::vector<double> missing_values = {};
  std::optional<double> scale = std::nullopt;
  std::optional<double> offset = std::nullopt;
};

/// The stored bytes are elements of a dtype that Tenure lacks.
struct Foreign {
  ForeignDType dtype;
  Shape shape;
  /// Why it cannot be a tensor.
  std::string cause;
};

/// What a stored array stands for, where that is more than its own elements.
struct Meaning {
  std::optional<StridedView> view = std::nullopt;
  std::variant<std::monostate, Quantized, Packed, Foreign> encoding = {};
  std::vector<std::string> dimensions = {};
  Attributes attributes = {};
  std::optional<std::string> same_as = std::nullopt;
};

class ChunkGrid;

/// The location and header of an array whose elements are in the file: in one run of bytes, or in a grid of chunks.
struct Payload {
  ArrayHeader array;
  /// The offset of the elements in the file, or in the inflated data if `deflated` is set.
  std::uint64_t start_bytes = 0;
  std::optional<Deflated> deflated = std::nullopt;
  std::optional<StoredChecksum> checksum = std::nullopt;
  /// If set, the elements are here instead.
  std::shared_ptr<const ChunkGrid> grid = nullptr;
  /// May be null.
  std::shared_ptr<const Meaning> meaning = nullptr;
};

/// The bytes of a foreign array that starts at `start_bytes`.
inline Payload foreign_payload(Foreign foreign, std::uint64_t start_bytes) {
  const Shape shape = {static_cast<std::int64_t>(foreign.dtype.size_bytes)};
  return {.array = {.dtype = uint8, .shape = shape},
          .start_bytes = start_bytes,
          .meaning = std::make_shared<const Meaning>(Meaning{.encoding = std::move(foreign)})};
}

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
  Attributes attributes = {};
  /// Whether the file is one array, whose member has an empty name.
  bool is_one_array = false;
  FileFormat format = FileFormat::Npy;
};

/// What is to be written under a name.
struct Declaration {
  std::string name;
  DType dtype = float64;
  Shape shape = {};
  std::optional<ForeignDType> foreign = std::nullopt;
  std::vector<std::string> dimensions = {};
  Attributes attributes = {};

  std::uint64_t size_bytes() const { return foreign ? foreign->size_bytes : byte_size(shape, dtype); }
};

/// Throws BadContent for a rank or extents that no tensor can have.
void check_stated_shape(const Shape& shape);
/// The bytes of so many elements of that size. Throws BadContent if they overflow.
std::uint64_t stated_bytes(const Shape& shape, std::uint64_t element_bytes);

/// The packed elements of `stored`, where `axes[i]` is the axis of the view that is stored as the `i`th.
StridedView view_in_order(const Shape& stored, const Shape& axes);

}  // namespace tenure::io
