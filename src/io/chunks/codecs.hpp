#pragma once

#include <vector>

#include "io/chunks/compressors.hpp"
#include "io/chunks/scratch.hpp"

// The steps between a chunk's elements and its stored bytes, as Zarr and HDF5 have them.

namespace tenure::io {

struct Codec {
  enum class Kind : std::uint8_t {
    Zlib,
    Gzip,
    Zstd,
    Blosc,
    /// numcodecs' form: the size, and one block.
    Lz4,
    /// HDF5's form: a header, and blocks that each have their size.
    Lz4Blocks,
    Lzf,
    /// All the elements' first bytes, then all their second bytes, and so on.
    Shuffle,
    /// Little-endian integers, each less the one before.
    Delta,
    /// These two append a checksum.
    Crc32c,
    Fletcher32,
  };

  Kind kind;
  /// For Shuffle and Delta, and for encoding with Blosc.
  std::size_t element_bytes = 1;

  bool compresses() const { return kind <= Kind::Lzf; }
};

/// In the order in which they are applied on writing.
using Codecs = std::vector<Codec>;

/// Throws BadContent, which says what to install, if a library that the codecs need cannot be loaded.
void require_libraries(const Codecs& codecs);

/// Room to read a stored chunk of `stored_bytes` into, before `decode_chunk`. Without codecs that is `chunk` itself.
/// Throws BadContent if no chunk of that size is stored in so many bytes.
Output room_for_stored(const Codecs& codecs, std::uint64_t stored_bytes, Output chunk, Scratch& scratch);
/// Fills all of `chunk`, or throws BadContent.
void decode_chunk(const Codecs& codecs, Input stored, Output chunk, Scratch& scratch);

/// For the codecs that Zarr is written with. The result is in `scratch`, or is `chunk`.
Input encode_chunk(const Codecs& codecs, Input chunk, Scratch& scratch);

}  // namespace tenure::io
