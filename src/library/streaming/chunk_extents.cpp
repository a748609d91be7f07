#include "library/streaming/chunk_extents.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/shape.hpp"
#include "library/streaming/chunked_elements.hpp"

namespace tenure::streaming {
namespace {

Shape chunk_extents_of_view(const Vertex& view, const Vertex& source) {
  Shape extents = Shape::filled(view.shape().size(), 1);
  const ir::Layout packed = ir::packed_layout(source.shape());
  for (std::size_t axis = 0; axis < extents.size() && element_count(chunks_seen_in(source)) > 1; ++axis) {
    const std::int64_t stride = std::abs(view.operation.layout.stride(axis));
    if (stride == 0) continue;
    Shape line = Shape::filled(extents.size(), 1);
    line[axis] = view.shape()[axis];
    const Box box = cover(source.shape(), line, view.operation.layout).box;
    for (std::size_t crossed = 0; crossed < box.size(); ++crossed) {
      if (box[crossed].extent > 1 && source.chunk_extents[crossed] > 1)
        extents[axis] = std::max(extents[axis], source.chunk_extents[crossed] * packed.stride(crossed) / stride);
    }
    extents[axis] = std::min(extents[axis], view.shape()[axis]);
  }
  return extents;
}

Shape chunk_extents_of_kept_axes(const Vertex& vertex, const Loops& loops) {
  if (vertex.kind() == ir::NodeKind::Rows) return {vertex.rows->joins_rows ? 1 : loops.chunk_extents[0], 1};
  Shape kept = loops.extents;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) kept[axis] = has_axis(loops.reduced, axis) ? 1 : kept[axis];
  Shape extents = realigned(std::vector(loops.chunk_extents.begin(), loops.chunk_extents.end()), kept, vertex.shape());
  for (std::int64_t& extent : extents) extent = std::max<std::int64_t>(extent, 1);
  return extents;
}

}  // namespace

void widen_chunks(Shape& extents, const Shape& other) {
  for (std::size_t back = 1; back <= std::min(extents.size(), other.size()); ++back) {
    std::int64_t& extent = extents[extents.size() - back];
    extent = std::max(extent, other[other.size() - back]);
  }
}

Shape chunk_extents_of(const JobGraph& graph, const Vertex& vertex) {
  Shape extents = Shape::filled(vertex.shape().size(), 1);
  if (vertex.strategy == Strategy::External || vertex.strategy == Strategy::Whole) return extents;
  switch (vertex.kind()) {
    case ir::NodeKind::File: {
      const ChunkedElements* chunked = vertex.file ? as_chunked(*vertex.file) : nullptr;
      return chunked != nullptr ? chunked->chunk_shape() : extents;
    }
    case ir::NodeKind::View: return chunk_extents_of_view(vertex, graph[vertex.inputs[0]]);
    case ir::NodeKind::Gather: widen_chunks(extents, chunks_seen_in(graph[vertex.inputs[1]])); return extents;
    case ir::NodeKind::Reduce:
    case ir::NodeKind::Contraction:
    case ir::NodeKind::Rows: return chunk_extents_of_kept_axes(vertex, loops_of(graph, vertex));
    default:
      for (const std::size_t input : vertex.inputs) widen_chunks(extents, chunks_seen_in(graph[input]));
      return extents;
  }
}

Shape chunks_seen_in(const Vertex& vertex) {
  return vertex.is_materialized ? Shape::filled(vertex.shape().size(), 1) : vertex.chunk_extents;
}

bool is_better_merged(const JobGraph& graph, const Vertex& reduction, double row_bytes) {
  if (reduction.rows) return false;
  const Loops loops = loops_of(graph, reduction);
  const auto rows =
      static_cast<double>(element_count(loops.chunk_extents, first_axes(loops.extents.size()) & ~loops.reduced));
  const std::int64_t length = element_count(loops.extents, loops.reduced);
  if (rows == 1 || element_count(loops.chunk_extents, loops.reduced) >= length) return false;
  // The result is then held whole, and a few times over, so it must be much smaller than the chunks that whole rows
  // need.
  const double slab_bytes =
      rows * static_cast<double>(length) * static_cast<double>(itemsize(graph[reduction.inputs[0]].dtype()));
  const auto result_bytes = static_cast<double>(byte_size(reduction.shape(), reduction.dtype()));
  constexpr double max_result_bytes = 1 << 30;
  return slab_bytes > max_chunk_rows * std::max(row_bytes, result_bytes) && result_bytes <= max_result_bytes;
}

}  // namespace tenure::streaming
