#include "io/chunks/chunk_grid.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "io/formats/member.hpp"

namespace tenure::io {
namespace {

struct Line {
  std::int64_t extent = 1;
  std::int64_t to_stride = 0;
  std::int64_t from_stride = 0;
};

/// With a size that is known here, a short copy is one instruction and not a call.
template <std::size_t known_bytes>
void copy_runs(std::byte* to, const std::byte* from, const Line& line, std::size_t run_bytes) {
  for (std::int64_t i = 0; i < line.extent; ++i)
    std::memcpy(to + i * line.to_stride, from + i * line.from_stride, known_bytes != 0 ? known_bytes : run_bytes);
}

void copy_lines(std::byte* to, const std::byte* from, std::span<const Line> lines, std::size_t run_bytes) {
  const Line line = lines.empty() ? Line{} : lines[0];
  if (lines.size() > 1) {
    for (std::int64_t i = 0; i < line.extent; ++i)
      copy_lines(to + i * line.to_stride, from + i * line.from_stride, lines.subspan(1), run_bytes);
    return;
  }
  switch (run_bytes) {
    case 1: return copy_runs<1>(to, from, line, run_bytes);
    case 2: return copy_runs<2>(to, from, line, run_bytes);
    case 4: return copy_runs<4>(to, from, line, run_bytes);
    case 8: return copy_runs<8>(to, from, line, run_bytes);
    default: return copy_runs<0>(to, from, line, run_bytes);
  }
}

}  // namespace

void check_chunk_shape(const Shape& chunk_shape, std::size_t rank, std::uint64_t element_bytes) {
  if (chunk_shape.size() != rank || std::ranges::any_of(chunk_shape, [](std::int64_t extent) { return extent < 1; }))
    fail<BadContent>("chunks of shape {} do not suit an array of {} axes", to_string(chunk_shape), rank);
  if (const std::uint64_t size_bytes = stated_bytes(chunk_shape, element_bytes); size_bytes > max_chunk_bytes)
    fail<BadContent>("a chunk of {} bytes is over the limit of {}", size_bytes, max_chunk_bytes);
}

Shape run_shaped_chunk(const Shape& shape, std::size_t element_bytes, std::size_t max_bytes) {
  Shape chunk = shape;
  auto room = static_cast<std::int64_t>(max_bytes / element_bytes);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::int64_t extent = std::max<std::int64_t>(shape[axis], 1);
    // Equal parts leave the least padding in the last one.
    chunk[axis] = ceil_div(extent, ceil_div(extent, std::max<std::int64_t>(room, 1)));
    room /= extent;
  }
  return chunk;
}

void copy_strided(std::byte* to, const Shape& to_strides, const std::byte* from, const Shape& from_strides,
                  const Shape& extents, std::size_t element_bytes) {
  auto run_bytes = static_cast<std::int64_t>(element_bytes);
  std::vector<Line> lines;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    if (extents[axis] == 1) continue;
    if (lines.empty() && to_strides[axis] == run_bytes && from_strides[axis] == run_bytes) {
      run_bytes *= extents[axis];
    } else {
      lines.insert(lines.begin(), {extents[axis], to_strides[axis], from_strides[axis]});
    }
  }
  copy_lines(to, from, lines, static_cast<std::size_t>(run_bytes));
}

Shape byte_strides(const Shape& shape, std::size_t element_bytes) {
  Shape strides = shape;
  auto stride = static_cast<std::int64_t>(element_bytes);
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides[axis] = stride;
  return strides;
}

Shape index_at(std::int64_t position, const Shape& shape) {
  Shape index = shape;
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) index[axis] = position % shape[axis];
  return index;
}

}  // namespace tenure::io
