#pragma once

#include "engine/graph/streamed.hpp"
#include "library/streaming/box.hpp"
#include "runtime/context.hpp"

// Files whose elements are read by boxes and not by offsets, and the upload of such boxes.

namespace tenure::streaming {

/// Elements that are stored as a grid of chunks, where reading any part of a chunk costs as much as reading all of it.
class ChunkedElements : public graph::FileElements {
 public:
  /// A box, and room for its elements in row-major order.
  struct Request {
    Box box;
    std::byte* elements = nullptr;
  };

  /// No extent is 0, or larger than the array's.
  virtual const Shape& chunk_shape() const = 0;
  /// Reads each chunk once, however many of the boxes lie in it. It may use all threads.
  virtual void read_boxes(std::span<const Request> requests) const = 0;

 private:
  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const final;
};

/// Null if the file's elements are packed.
inline const ChunkedElements* as_chunked(const graph::FileElements& file) {
  return dynamic_cast<const ChunkedElements*>(&file);
}

/// Cuts a box along its outermost axis into slabs of whole chunks, of at least `slab_bytes` each.
std::vector<Box> slabs_of(const Box& box, const Shape& chunk_shape, DType dtype, std::size_t slab_bytes);

/// A new buffer for each box.
std::vector<runtime::BufferPtr> upload_boxes(runtime::Context& context, const ChunkedElements& file, DType dtype,
                                             std::span<const Box> boxes);

}  // namespace tenure::streaming
