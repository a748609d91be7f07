#pragma once

#include <optional>
#include <span>
#include <string>

#include "io/chunks/scratch.hpp"
#include "tenure/shape.hpp"

// An array that is stored as a regular grid of chunks, each of which is read and decoded by itself.

namespace tenure::io {

class ChunkGrid {
 public:
  virtual ~ChunkGrid() = default;

  /// Fills `chunk` with the elements as they are stored, in row-major order, or gives false if the file has no such
  /// chunk. A chunk at the array's edge has the full shape too. Threads may call it at once. Throws BadContent.
  virtual bool read_chunk(const Shape& position, std::span<std::byte> chunk, Scratch& scratch) const = 0;
  /// Throws BadContent if the chunks are no longer those of the array that was opened.
  virtual void check_unchanged() const {}

  Shape chunk_shape;
  /// The element that a missing chunk is full of, in the host's byte order. Empty if it is not known.
  std::string fill_value;
  bool is_compressed = false;
};

/// HDF5's own limit.
inline constexpr std::uint64_t max_chunk_bytes = (std::uint64_t{1} << 32) - 1;

/// Throws BadContent unless the chunks suit an array of that rank, and are within the limit.
void check_chunk_shape(const Shape& chunk_shape, std::size_t rank, std::uint64_t element_bytes);

/// The largest chunk of at most `max_bytes` that is one run of the array's elements.
Shape run_shaped_chunk(const Shape& shape, std::size_t element_bytes, std::size_t max_bytes);

/// Copies `extents` elements between two strided arrays. The strides are in bytes.
void copy_strided(std::byte* to, const Shape& to_strides, const std::byte* from, const Shape& from_strides,
                  const Shape& extents, std::size_t element_bytes);
/// The strides in bytes of a row-major array.
Shape byte_strides(const Shape& shape, std::size_t element_bytes);
/// The index of the element at a row-major position.
Shape index_at(std::int64_t position, const Shape& shape);

}  // namespace tenure::io
