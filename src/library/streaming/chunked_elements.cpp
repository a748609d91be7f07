#include "library/streaming/chunked_elements.hpp"

#include <algorithm>

#include "base/constants.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::streaming {

std::vector<Box> slabs_of(const Box& box, const Shape& chunk_shape, DType dtype, std::size_t slab_bytes) {
  const auto outermost = std::ranges::find_if(box, [](const Range& range) { return range.extent > 1; });
  if (outermost == box.end()) return {box};
  const auto axis = static_cast<std::size_t>(outermost - box.begin());
  const auto row_bytes = static_cast<std::int64_t>(byte_size(extents_of(box), dtype)) / outermost->extent;
  const std::int64_t rows = round_up(ceil_div(static_cast<std::int64_t>(slab_bytes), row_bytes), chunk_shape[axis]);
  std::vector<Box> slabs;
  for (std::int64_t row = 0; row < outermost->extent; row += rows)
    slabs.emplace_back(box)[axis] = outermost->part({row, std::min(rows, outermost->extent - row)});
  return slabs;
}

void ChunkedElements::read_at(std::uint64_t /*offset_bytes*/, std::span<std::byte> /*destination*/) const {
  broken("chunks are read by boxes");
}

std::vector<runtime::BufferPtr> upload_boxes(runtime::Context& context, const ChunkedElements& file, DType dtype,
                                             std::span<const Box> boxes) {
  // What is on its way to a GPU at once: enough to keep every thread decoding until close to the end.
  const std::size_t slab_bytes =
      context.properties().is_host
          ? std::size_t{1} << 61
          : std::max(256 * mebibyte, 2 * runtime::thread_count() * byte_size(file.chunk_shape(), dtype));
  std::vector<runtime::TensorType> types;
  std::vector<runtime::Production> productions;
  std::vector<std::vector<ChunkedElements::Request>> requests;
  std::size_t open_bytes = slab_bytes;
  for (const Box& box : boxes) {
    std::size_t offset_bytes = 0;
    for (Box& slab : slabs_of(box, file.chunk_shape(), dtype, slab_bytes)) {
      if (open_bytes >= slab_bytes) {
        const auto produce = [&file, &requests, number = requests.size()](std::span<std::byte* const> memory) {
          for (std::size_t i = 0; i < memory.size(); ++i) requests[number][i].elements = memory[i];
          file.read_boxes(requests[number]);
        };
        productions.push_back({{}, produce});
        requests.emplace_back();
        open_bytes = 0;
      }
      const std::size_t size_bytes = byte_size(extents_of(slab), dtype);
      productions.back().stretches.push_back({types.size(), offset_bytes, size_bytes});
      requests.back().push_back({std::move(slab)});
      offset_bytes += size_bytes;
      open_bytes += size_bytes;
    }
    types.push_back({dtype, extents_of(box)});
    context.counters().file_read_bytes += static_cast<std::int64_t>(offset_bytes);
  }
  return runtime::upload(context, types, productions);
}

}  // namespace tenure::streaming
