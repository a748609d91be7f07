#include "library/streaming/goal.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "engine/evaluation/streamer.hpp"
#include "library/streaming/chunk_extents.hpp"
#include "library/streaming/file_runs.hpp"
#include "library/streaming/rules.hpp"

namespace tenure::streaming {
namespace {

using ir::NodeKind;

/// The axes sorted from outermost to innermost in the files, without those of extent 1.
std::vector<std::size_t> axes_by_span(const JobGraph& graph, const Goal& goal) {
  const Vertex& vertex = graph[goal.part.vertex];
  const Spans spans = goal.merges(graph) ? loops_of(graph, vertex).spans : vertex.spans;
  std::vector<std::size_t> axes(spans.size());
  std::iota(axes.begin(), axes.end(), 0);
  const bool keeps_first = goal.merges(graph) && vertex.rows && vertex.rows->joins_rows;
  std::erase_if(axes, [&](std::size_t axis) { return goal.space[axis].extent == 1 || (keeps_first && axis == 0); });
  std::ranges::stable_sort(axes, std::greater(), [&](std::size_t axis) { return spans[axis]; });
  return axes;
}

void cut(const JobGraph& graph, Goal& goal, std::size_t axis, std::int64_t length) {
  goal.tiling.cut(axis, length);
  const std::int64_t count = goal.tiling.count();
  goal.shared.clear();
  // Do not compare the first block: its box of a file would absorb a row that all blocks use, such as `x[0]`.
  if (count > 1) goal.shared = common_parts(graph, goal.requests(graph, count / 3), goal.requests(graph, count - 1));
}

/// Goes through `axes` in order. While a single row along an axis is still too large, that axis is cut into single
/// rows. The next axis is then cut into the longest blocks that fit `sizes`. With `units`, a row is that long.
Goal cut_along(const JobGraph& graph, Goal goal, std::span<const std::size_t> axes, const BlockSizes& sizes,
               const Shape& units = {}) {
  // Bound the number of blocks. Some tensors stay large however short a block is, which must not make all blocks tiny.
  const double max_pieces = 8 * largest_tensor_bytes(graph, goal) / sizes.block_bytes + 2;
  const std::int64_t count_before = goal.tiling.count();
  for (const std::size_t& axis : axes) {
    const std::int64_t unit = units.empty() ? 1 : units[axis];
    cut(graph, goal, axis, unit);
    if (&axis != &axes.back() && largest_tensor_bytes(graph, goal) > sizes.row_bytes) continue;
    // Search for a power of two, so that slices of tensors in memory stay aligned.
    int fitting = 0;
    auto too_large =
        static_cast<int>(std::bit_width(static_cast<std::uint64_t>(ceil_div(goal.space[axis].extent, unit) - 1)));
    while (too_large - fitting > 1) {
      const int power = (fitting + too_large) / 2;
      cut(graph, goal, axis, unit << power);
      (largest_tensor_bytes(graph, goal) <= sizes.block_bytes ? fitting : too_large) = power;
    }
    do {
      cut(graph, goal, axis, unit << fitting++);
    } while (static_cast<double>(goal.tiling.count()) > max_pieces * static_cast<double>(count_before) &&
             goal.tiling.block_shape()[axis] < goal.space[axis].extent);
    break;
  }
  return goal;
}

double effort_of(const JobGraph& graph, const Goal& goal) {
  double effort_bytes = 0;
  const std::int64_t count = goal.tiling.count();
  for (const VertexBox& read : reads_of(graph, demand_for(graph, goal.requests(graph, count / 3), goal.shared)))
    effort_bytes += Runs(graph[read.vertex].shape(), graph[read.vertex].dtype(), read.box).effort_bytes();
  const Vertex& result = graph[goal.part.vertex];
  if (goal.is_written && !goal.tiling.is_in_order())
    effort_bytes += Runs(result.shape(), result.dtype(), goal.box_of(count / 3)).write_effort_bytes();
  return effort_bytes * static_cast<double>(count);
}

/// For a result whose axes are in another order than the files', as after a transpose: cuts tiles, so that both reads
/// and writes have reasonably long runs.
std::optional<Goal> cut_into_tiles(const JobGraph& graph, Goal goal, std::span<const std::size_t> axes,
                                   const BlockSizes& sizes) {
  const auto innermost = std::ranges::max_element(axes);
  if (innermost + 1 == axes.end()) return std::nullopt;
  const double elements = sizes.block_bytes / static_cast<double>(itemsize(graph[goal.part.vertex].dtype()));
  for (const std::size_t axis : std::span(axes.begin(), innermost)) cut(graph, goal, axis, 1);
  cut(graph, goal, *innermost,
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * std::sqrt(elements)))));
  return cut_along(graph, std::move(goal), {innermost + 1, axes.end()}, sizes);
}

/// For chunks that are larger than a block may be: cuts the outermost axis last, and into parts of a chunk. Blocks that
/// follow each other then lie in one chunk.
Goal cut_within_chunks(const JobGraph& graph, Goal goal, std::vector<std::size_t> axes, const Shape& units,
                       double max_bytes) {
  const auto outermost = std::ranges::find_if(axes, [&](std::size_t axis) { return units[axis] > 1; });
  if (outermost != axes.end()) std::rotate(outermost, outermost + 1, axes.end());
  for (const std::size_t axis : axes) {
    if (units[axis] < goal.space[axis].extent || axis == axes.back()) cut(graph, goal, axis, units[axis]);
  }
  for (std::int64_t length = units[axes.back()]; length > 1 && largest_tensor_bytes(graph, goal) > max_bytes;) {
    length = ceil_div(length, 2);
    cut(graph, goal, axes.back(), length);
  }
  return goal;
}

double memory_of(const JobGraph& graph, const Goal& goal) {
  double total_bytes = largest_tensor_bytes(graph, goal);
  for (const VertexBox& part : goal.shared) total_bytes += static_cast<double>(graph[part.vertex].bytes_of(part.box));
  return total_bytes;
}

/// Whether `part` is just a box of a file, in the file's order, so that it can be read straight into its final buffer.
bool is_plain_read(const JobGraph& graph, VertexBox part) {
  for (;;) {
    const Vertex& vertex = graph[part.vertex];
    if (vertex.strategy == Strategy::View) {
      const Cover source = cover_of(graph, vertex, part.box);
      if (volume(source.box) != volume(part.box) || !ir::is_packed(extents_of(part.box), source.layout)) return false;
      part.box = source.box;
    } else if (vertex.strategy != Strategy::Local || vertex.kind() != NodeKind::Elementwise ||
               vertex.operation.op != ir::Op::Copy || graph[vertex.inputs[0]].shape() != vertex.shape()) {
      return vertex.strategy == Strategy::File;
    }
    part.vertex = vertex.inputs[0];
  }
}

}  // namespace

Goal::Goal(const JobGraph& graph, VertexBox wanted, bool is_written)
    : part(std::move(wanted)), is_written(is_written), space(part.box) {
  const Vertex& vertex = graph[part.vertex];
  if (merges(graph)) space = whole_box(loops_of(graph, vertex).extents);
  if (vertex.strategy == Strategy::Carried) {
    for (Range& range : space) range = {range.start, range.last() - range.start + 1};
    space[scan_axis(vertex)] = {0, space[scan_axis(vertex)].last() + 1};
  }
  tiling = Tiling(extents_of(space));
}

std::vector<BoxRequest> Goal::requests(const JobGraph& graph, std::int64_t block) const {
  if (!merges(graph)) return {{{part.vertex, box_of(block)}, !is_written}};
  std::vector<BoxRequest> inputs;
  for (VertexBox& input : inputs_for_loops(graph, graph[part.vertex], box_of(block)))
    inputs.push_back({std::move(input)});
  return inputs;
}

BlockSizes::BlockSizes(double total_bytes) {
  // So a block is small enough for a memory limit of a hundredth of the files, and large enough that launch overhead
  // does not matter.
  constexpr double block_count = 512;
  constexpr double min_block_bytes = 64 << 10;
  block_bytes =
      std::exp2(std::floor(std::log2(std::clamp(total_bytes / block_count, min_block_bytes, max_block_bytes))));
  row_bytes = std::max(block_bytes, double{engine::max_short_row_bytes});
}

BlockSizes BlockSizes::unbounded() {
  BlockSizes sizes(0);
  sizes.block_bytes = sizes.row_bytes = std::numeric_limits<double>::infinity();
  return sizes;
}

std::vector<std::size_t> vertices_used(const JobGraph& graph, const Goal& goal) {
  std::vector<std::size_t> used;
  std::set<std::size_t> open = {goal.part.vertex};
  while (!open.empty()) {
    const std::size_t vertex = used.emplace_back(open.extract(std::prev(open.end())).value());
    if (!graph[vertex].is_materialized || (vertex == goal.part.vertex && !goal.is_written))
      open.insert(graph[vertex].inputs.begin(), graph[vertex].inputs.end());
  }
  return used;
}

double largest_tensor_bytes(const JobGraph& graph, const Goal& goal) {
  std::size_t largest_bytes = goal.merges(graph) ? 0 : graph[goal.part.vertex].bytes_of(goal.box_of(0));
  for (const std::int64_t block : goal.tiling.samples()) {
    for (const auto& [position, boxes] : demand_for(graph, goal.requests(graph, block), goal.shared)) {
      const Vertex& vertex = graph[position];
      if (vertex.strategy != Strategy::File && !ir::is_always_stored(vertex.kind())) continue;
      for (const Box& box : boxes) largest_bytes = std::max(largest_bytes, vertex.bytes_of(box));
    }
  }
  return static_cast<double>(largest_bytes);
}

void cut_into_blocks(const JobGraph& graph, Goal& goal, const BlockSizes& sizes) {
  const bool is_one_piece =
      !goal.is_written && (graph[goal.part.vertex].strategy == Strategy::Whole || is_plain_read(graph, goal.part));
  if (is_one_piece || largest_tensor_bytes(graph, goal) <= sizes.block_bytes) return;

  // Prefer to cut along the files' outermost axis. Try inner axes if those blocks would share a large tensor or reread
  // the same bytes, as they would for `x - mean(x, axis=0)` with a few wide rows.
  const double modest_bytes = 4 * sizes.row_bytes;
  constexpr double worthwhile_saving = 2.5;
  const Goal uncut = goal;
  const std::vector<std::size_t> axes = axes_by_span(graph, goal);
  for (std::size_t first = 0; first < axes.size(); ++first) {
    if (first > 0 && memory_of(graph, goal) <= modest_bytes &&
        effort_of(graph, goal) <= worthwhile_saving * effort_of(graph, uncut))
      return;
    Goal candidate = cut_along(graph, uncut, std::span(axes).subspan(first), sizes);
    const double own_bytes = std::max(memory_of(graph, candidate), modest_bytes);
    const double best_bytes = std::max(memory_of(graph, goal), modest_bytes);
    const bool reads_less = worthwhile_saving * effort_of(graph, candidate) < effort_of(graph, goal);
    if (first == 0 || 2 * own_bytes < best_bytes || (own_bytes <= best_bytes && reads_less))
      goal = std::move(candidate);
  }
  // If the blocks would all read the same bytes, and the whole goal is within the size allowed for a row, do not cut.
  if (largest_tensor_bytes(graph, uncut) <= sizes.row_bytes &&
      effort_of(graph, goal) > worthwhile_saving * effort_of(graph, uncut))
    goal = uncut;
  if (!goal.is_written || goal.tiling.is_in_order()) return;
  std::optional<Goal> tiled = cut_into_tiles(graph, uncut, axes, sizes);
  if (tiled && memory_of(graph, *tiled) <= std::max(memory_of(graph, goal), modest_bytes) &&
      worthwhile_saving * effort_of(graph, *tiled) < effort_of(graph, goal))
    goal = std::move(*tiled);
}

void follow_chunks(const JobGraph& graph, Goal& goal, const BlockSizes& sizes) {
  const Vertex& vertex = graph[goal.part.vertex];
  Shape units = goal.merges(graph) ? loops_of(graph, vertex).chunk_extents : vertex.chunk_extents;
  if (goal.tiling.count() == 1 || element_count(units) == 1) return;
  for (std::size_t axis = 0; axis < units.size(); ++axis)
    units[axis] = std::clamp<std::int64_t>(units[axis] / goal.space[axis].step, 1, goal.space[axis].extent);

  const double max_bytes =
      std::max(sizes.row_bytes, std::min(max_chunk_rows * sizes.block_bytes, BlockSizes::max_block_bytes));
  BlockSizes chunk_sizes = sizes;
  // A block that is written out of order takes a system call for each of its rows, so those should be long.
  if (goal.is_written) chunk_sizes.block_bytes = chunk_sizes.row_bytes = max_bytes;
  const Goal uncut(graph, goal.part, goal.is_written);
  const std::vector<std::size_t> axes = axes_by_span(graph, goal);
  Goal chunked = cut_along(graph, uncut, axes, chunk_sizes, units);
  if (largest_tensor_bytes(graph, chunked) > max_bytes)
    chunked = cut_within_chunks(graph, uncut, axes, units, max_bytes);
  if (chunked.tiling.count() == 1) chunked = uncut;
  if (goal.is_written && !sizes.may_write_by_chunks && !chunked.tiling.is_in_order()) return;
  if (memory_of(graph, chunked) <= std::max(memory_of(graph, goal), 2 * max_bytes)) goal = std::move(chunked);
}

}  // namespace tenure::streaming
