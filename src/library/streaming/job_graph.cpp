#include "library/streaming/job_graph.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/error.hpp"
#include "library/streaming/chunk_extents.hpp"
#include "library/streaming/chunked_elements.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::streaming {
namespace {

using graph::NodePtr;
using ir::NodeKind;

/// If an Update's values fill exactly one box of its base, returns that box and the layout that reads the values in the
/// box's row-major order.
std::optional<Cover> as_box(const graph::Node& update) {
  ir::Layout layout = update.operation.layout;
  if (update.operation.op != ir::Op::Copy) return std::nullopt;
  if (const NodePtr& moves = update.inputs[2]) {
    if (moves->operation.kind != NodeKind::Scalar) return std::nullopt;
    layout.offset += integer_value(int64, moves->scalar);
  }
  const Shape& values = update.inputs[1]->shape();
  const Cover place = cover(update.shape(), values, layout);
  const Shape extents = extents_of(place.box);
  if (element_count(extents) != element_count(values)) return std::nullopt;
  const ir::Layout in_box = ir::packed_layout(extents);
  if (ir::is_packed(values, place.layout)) return Cover{place.box, in_box};

  // The values may be transposed or reversed.
  const ir::Layout in_values = ir::packed_layout(values);
  ir::Layout inverse{Shape::filled(extents.size(), 0)};
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    if (values[axis] == 1) continue;
    const std::int64_t stride = place.layout.stride(axis);
    const auto own =
        static_cast<std::size_t>(std::ranges::find(in_box.strides, std::abs(stride)) - in_box.strides.begin());
    if (own == extents.size() || extents[own] != values[axis]) return std::nullopt;
    inverse.strides[own] = stride < 0 ? -in_values.stride(axis) : in_values.stride(axis);
    if (stride < 0) inverse.offset += (values[axis] - 1) * in_values.stride(axis);
  }
  return Cover{place.box, inverse};
}

/// Whether the engine evaluates this node as usual. Cheap operations are computed box by box even if no file feeds
/// them, since they may be as large as the files; but not short ones, whose chain of work may grow at each step of a
/// loop.
bool is_external(const graph::Node& node) {
  if (node.buffer) return true;
  if (node.is_streamed()) return false;
  if (node.size <= ir::max_small_elements && !node.is_view() && !node.is_generated()) return true;
  switch (node.operation.kind) {
    case NodeKind::View:
    case NodeKind::Elementwise:
    case NodeKind::Gather:
    case NodeKind::Empty: return false;
    case NodeKind::Update: return !as_box(node);
    default: return true;
  }
}

/// Whether `view` reshapes a file with long rows. A box of the reshape that crosses two rows of the file would need
/// both in full, so the file is given the new shape instead.
bool reshapes_long_rows(const graph::Node& view, const Vertex& source) {
  constexpr std::size_t long_row_bytes = 64 << 10;
  if (source.strategy != Strategy::File || !graph::is_whole(view) || as_chunked(*source.file) != nullptr) return false;
  const auto is_long = [](std::int64_t extent) { return extent > 1; };
  const auto outer = [&](const Shape& shape) { return *std::ranges::find_if(shape, is_long); };
  const std::size_t size_bytes = byte_size(source.shape(), source.dtype());
  return size_bytes > long_row_bytes && size_bytes / static_cast<std::size_t>(outer(source.shape())) > long_row_bytes &&
         outer(view.shape()) != outer(source.shape());
}

Spans spans_of_file(const Vertex& file) {
  Spans spans(file.shape().size());
  auto size_bytes = static_cast<double>(itemsize(file.dtype()));
  for (std::size_t axis = spans.size(); axis-- > 0;) {
    size_bytes *= static_cast<double>(file.shape()[axis]);
    if (file.shape()[axis] > 1) spans[axis] = size_bytes;
  }
  return spans;
}

Spans spans_of_view(const Vertex& view, const Vertex& source) {
  Spans spans(view.shape().size());
  for (std::size_t axis = 0; axis < spans.size(); ++axis) {
    Shape line = Shape::filled(spans.size(), 1);
    line[axis] = view.shape()[axis];
    const Box box = cover(source.shape(), line, view.operation.layout).box;
    for (std::size_t crossed = 0; crossed < box.size(); ++crossed) {
      if (box[crossed].extent == 1) continue;
      const auto length = static_cast<double>(box[crossed].last() - box[crossed].start + 1);
      spans[axis] =
          std::max(spans[axis], source.spans[crossed] * length / static_cast<double>(source.shape()[crossed]));
    }
  }
  return spans;
}

/// Raises each span to at least that in `other`. Axes are matched from the last, as in broadcasting.
void widen(Spans& spans, const Spans& other) {
  std::transform(other.rbegin(), other.rend(), spans.rbegin(), spans.rbegin(),
                 [](double a, double b) { return std::max(a, b); });
}

Spans spans_of_kept_axes(const Vertex& vertex, const Loops& loops) {
  if (vertex.kind() == NodeKind::Rows) return {vertex.rows->joins_rows ? 0 : loops.spans[0], 0};
  Shape kept = loops.extents;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) kept[axis] = has_axis(loops.reduced, axis) ? 1 : kept[axis];
  return realigned(loops.spans, kept, vertex.shape());
}

Spans spans_of(const JobGraph& graph, const Vertex& vertex) {
  Spans spans(vertex.shape().size());
  if (vertex.strategy == Strategy::External || vertex.strategy == Strategy::Whole) return spans;
  const auto input_spans = [&](std::size_t input) { return graph[vertex.inputs[input]].spans; };
  switch (vertex.kind()) {
    case NodeKind::File: return spans_of_file(vertex);
    case NodeKind::View: return spans_of_view(vertex, graph[vertex.inputs[0]]);
    case NodeKind::Gather: widen(spans, input_spans(1)); return spans;
    case NodeKind::Reduce:
    case NodeKind::Contraction:
    case NodeKind::Rows: return spans_of_kept_axes(vertex, loops_of(graph, vertex));
    default:
      for (std::size_t input = 0; input < vertex.inputs.size(); ++input) widen(spans, input_spans(input));
  }
  // For stacked or concatenated files, treat the joining axis as outer, so that they are read one after another.
  for (std::size_t axis = vertex.place.size(); axis-- > 1;) {
    if (vertex.place[axis - 1].extent < vertex.shape()[axis - 1])
      spans[axis - 1] = std::max(spans[axis - 1], spans[axis]);
  }
  return spans;
}

/// Up to this many rows of a file can be read side by side, one run of each per block.
constexpr std::int64_t max_parallel_rows = 1024;

/// Merging partial matmul results holds about this many of them at once.
constexpr double merged_products = 4;

/// Whether a product is much smaller than either of two operands that files feed, as `x.T @ x` is.
bool shrinks_both_operands(const JobGraph& graph, const Vertex& product, double row_bytes) {
  const auto bytes_of = [](const Vertex& vertex) {
    return static_cast<double>(byte_size(vertex.shape(), vertex.dtype()));
  };
  return std::ranges::all_of(product.inputs, [&](std::size_t input) {
    const double own_bytes = std::min(bytes_of(graph[input]), bytes_of(graph[graph.base_of(input)]));
    return graph[input].depends_on_file && own_bytes > 4 * row_bytes &&
           own_bytes >= merged_products * bytes_of(product);
  });
}

Strategy strategy_of_reduction(const JobGraph& graph, const Vertex& vertex, double row_bytes) {
  if (vertex.kind() == NodeKind::Contraction && shrinks_both_operands(graph, vertex, row_bytes))
    return Strategy::Merged;
  const Loops loops = loops_of(graph, vertex);
  double span_bytes = 0;
  for (std::size_t axis = 0; axis < loops.spans.size(); ++axis) {
    if (has_axis(loops.reduced, axis)) span_bytes = std::max(span_bytes, loops.spans[axis]);
  }
  if (span_bytes <= row_bytes || (vertex.rows && vertex.rows->has_long_rows)) return Strategy::Local;
  const auto result_bytes = static_cast<double>(byte_size(vertex.shape(), vertex.dtype()));
  if (result_bytes > row_bytes && element_count(loops.extents, loops.reduced) <= max_parallel_rows)
    return Strategy::Local;
  if (vertex.rows && !vertex.rows->merge) return Strategy::Whole;
  // Merge only if the partial results are smaller than the span, which may be that of a small operand, such as the
  // weights of a tall product.
  const double copies = vertex.kind() == NodeKind::Contraction ? merged_products : 1;
  return copies * result_bytes <= span_bytes ? Strategy::Merged : Strategy::Local;
}

Strategy strategy_of_scan(const Vertex& scan, double row_bytes) {
  const auto axis = static_cast<std::size_t>(std::countr_zero(scan.operation.axes));
  const std::int64_t rows = scan.shape()[axis];
  const bool has_few_wide_rows = rows <= max_parallel_rows && scan.spans[axis] > row_bytes * static_cast<double>(rows);
  return scan.spans[axis] <= row_bytes || has_few_wide_rows ? Strategy::Local : Strategy::Carried;
}

bool is_reduction(const Vertex& vertex) {
  return vertex.strategy != Strategy::External &&
         (vertex.kind() == NodeKind::Reduce || vertex.kind() == NodeKind::Contraction ||
          vertex.kind() == NodeKind::Rows);
}

/// Whether a Local reduction is a step of a loop over batches, and so is computed by itself. Otherwise each block of
/// the loop's result would read all the batches. Such a step sums up the rows of a file, as `batch.T @ errors` does. A
/// result that is larger than the batch may not fit in memory, so it counts only if more batches follow from it.
bool is_batch_step(const JobGraph& graph, const Vertex& vertex, int later_file_uses) {
  const Loops loops = loops_of(graph, vertex);
  const auto outer = std::ranges::max_element(loops.spans);
  if (outer == loops.spans.end() || *outer == 0) return false;
  const bool shrinks = static_cast<double>(byte_size(vertex.shape(), vertex.dtype())) <= *outer;
  return has_axis(loops.reduced, static_cast<std::size_t>(outer - loops.spans.begin())) &&
         (shrinks || later_file_uses > 1);
}

/// For each vertex, how many times in sequence what follows from it is combined with a file's own values. In a loop
/// over batches, that happens at each step.
std::vector<int> later_file_uses(const JobGraph& graph) {
  std::vector<bool> is_unreduced(graph.size());
  const auto has_unreduced_input = [&](const Vertex& vertex) {
    return std::ranges::any_of(vertex.inputs, [&](std::size_t input) { return is_unreduced[input]; });
  };
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const Vertex& vertex = graph[position];
    is_unreduced[position] =
        vertex.strategy == Strategy::File || (!is_reduction(vertex) && has_unreduced_input(vertex));
  }
  std::vector<int> uses(graph.size());
  for (std::size_t position = graph.size(); position-- > 0;) {
    for (const std::size_t input : graph[position].inputs) {
      const bool meets_file = !is_unreduced[input] && has_unreduced_input(graph[position]);
      uses[input] = std::max(uses[input], uses[position] + (meets_file ? 1 : 0));
    }
  }
  return uses;
}

}  // namespace

std::string Vertex::name() const {
  switch (kind()) {
    case NodeKind::Rows: return std::string(rows->name);
    case NodeKind::Reduce: return std::string(ir::reducer_name(operation.reducer));
    case NodeKind::Scan: return formatted("cumulative_{}", ir::reducer_name(operation.reducer));
    case NodeKind::Contraction: return "matmul";
    case NodeKind::Gather: return "indexing by a tensor";
    case NodeKind::Update:
      return strategy != Strategy::Whole   ? "assignment"
             : operation.op == ir::Op::Add ? "scatter_add"
                                           : "indexed assignment";
    case NodeKind::File: return "load";
    default: return "elementwise work";
  }
}

JobGraph::JobGraph(std::span<const NodePtr> roots, std::string_view needed_by)
    : context_(&roots[0]->context), needed_by_(needed_by) {
  const runtime::InterruptibleLock lock(context_->evaluation_mutex());
  std::unordered_map<const graph::Node*, std::size_t> positions;
  const auto is_missing = [&](const NodePtr& node) { return node && !positions.contains(node.get()); };
  for (const NodePtr& root : roots) {
    std::vector<const NodePtr*> path;
    if (is_missing(root)) path.push_back(&root);
    while (!path.empty()) {
      const NodePtr& node = *path.back();
      const auto inputs = is_external(*node) ? std::span<const NodePtr>() : std::span<const NodePtr>(node->inputs);
      if (const auto missing = std::ranges::find_if(inputs, is_missing); missing != inputs.end()) {
        path.push_back(&*missing);
        continue;
      }
      std::vector<std::size_t> known;
      for (const NodePtr& input : inputs) {
        if (input) known.push_back(positions.at(input.get()));
      }
      append(node, std::move(known));
      positions.emplace(node.get(), size() - 1);
      path.pop_back();
    }
    roots_.push_back(positions.at(root.get()));
  }
}

void JobGraph::append(const NodePtr& node, std::vector<std::size_t> inputs) {
  Vertex vertex{node->operation, std::move(inputs), node, node->file, node->rows};
  if (is_external(*node)) {
    vertex.strategy = Strategy::External;
  } else if (node->file || node->is_view()) {
    vertex.strategy = node->file ? Strategy::File : Strategy::View;
    if (node->file) vertex.operation = {NodeKind::File, node->dtype(), node->shape()};
    if (node->is_view() && reshapes_long_rows(*node, vertices_[vertex.inputs[0]])) {
      const ir::Operation reshaped{NodeKind::File, node->dtype(), node->shape()};
      vertices_.push_back(
          {.operation = reshaped, .file = vertices_[vertex.inputs[0]].file, .strategy = Strategy::File});
      vertex.inputs = {size() - 1};
    }
  } else if (vertex.kind() == NodeKind::Update) {
    if (const std::optional<Cover> place = as_box(*node)) {
      const ir::Operation arranged{
          .kind = NodeKind::View, .dtype = node->dtype(), .shape = extents_of(place->box), .layout = place->layout};
      vertices_.push_back({.operation = arranged,
                           .inputs = {vertex.inputs[1]},
                           .strategy = Strategy::View,
                           .work = graph::Node::buffer_work});
      vertex.inputs = {vertex.inputs[0], size() - 1};
      vertex.place = place->box;
    } else {
      vertex.strategy = Strategy::Whole;
    }
  } else {
    ensure(vertex.kind() != NodeKind::Composite && vertex.kind() != NodeKind::Result, "no file feeds a composite");
  }
  vertex.work = node->own_work();
  for (const std::size_t input : vertex.inputs) {
    vertices_[base_of(input)].last_user = size();
    if (vertices_[input].strategy == Strategy::View) vertex.work += vertices_[input].work;
  }
  vertices_.push_back(std::move(vertex));
}

bool JobGraph::is_result(const VertexBox& part) const {
  const Vertex& vertex = vertices_[part.vertex];
  const bool is_wanted =
      vertex.strategy == Strategy::Merged || vertex.is_kept || std::ranges::count(roots_, part.vertex) > 0;
  return is_wanted && part == all_of(part.vertex);
}

std::size_t JobGraph::base_of(std::size_t vertex) const {
  while (vertices_[vertex].strategy == Strategy::View) vertex = vertices_[vertex].inputs[0];
  return vertex;
}

void JobGraph::split_at(double row_bytes, bool may_merge_chunks) {
  const auto keep = [&](std::size_t input) {
    Vertex& base = vertices_[base_of(input)];
    base.is_materialized = base.is_materialized || base.depends_on_file;
  };
  const std::vector<int> later_uses = later_file_uses(*this);
  for (std::size_t position = 0; position < size(); ++position) {
    Vertex& vertex = vertices_[position];
    vertex.spans = spans_of(*this, vertex);
    vertex.chunk_extents = chunk_extents_of(*this, vertex);
    if (vertex.strategy == Strategy::Local) {
      const NodeKind kind = vertex.kind();
      if (kind == NodeKind::Scan) vertex.strategy = strategy_of_scan(vertex, row_bytes);
      if (is_reduction(vertex)) vertex.strategy = strategy_of_reduction(*this, vertex, row_bytes);
      if (is_reduction(vertex) && vertex.strategy == Strategy::Local && may_merge_chunks &&
          is_better_merged(*this, vertex, row_bytes)) {
        vertex.strategy = Strategy::Merged;
        merges_chunks_ = true;
      }
      if (kind == NodeKind::Gather) keep(vertex.inputs[0]);
      if (is_reduction(vertex) && vertex.strategy == Strategy::Local && std::isfinite(row_bytes))
        vertex.is_kept = is_batch_step(*this, vertex, later_uses[position]);
    }
    if (vertex.strategy == Strategy::Whole) std::ranges::for_each(vertex.inputs, keep);
    vertex.is_materialized =
        vertex.is_kept || vertex.strategy == Strategy::Merged || vertex.strategy == Strategy::Whole;
    if (vertex.is_materialized) std::ranges::fill(vertex.spans, 0);
    const auto depends_on_file = [&](std::size_t input) { return vertices_[input].depends_on_file; };
    vertex.depends_on_file = vertex.strategy == Strategy::File ||
                             (!vertex.is_materialized && std::ranges::any_of(vertex.inputs, depends_on_file));
  }
}

Loops loops_of(const JobGraph& graph, const Vertex& vertex) {
  const Vertex& first = graph[vertex.inputs[0]];
  if (vertex.kind() == NodeKind::Reduce)
    return {first.shape(), first.spans, vertex.operation.axes, chunks_seen_in(first)};
  if (vertex.kind() == NodeKind::Rows) return {first.shape(), first.spans, axis_bit(1), chunks_seen_in(first)};
  const Vertex& second = graph[vertex.inputs[1]];
  Loops loops{first.shape(), first.spans, vertex.operation.axes, chunks_seen_in(first)};
  for (std::size_t axis = 0; axis < loops.extents.size(); ++axis)
    loops.extents[axis] = std::max(loops.extents[axis], second.shape()[axis]);
  widen(loops.spans, second.spans);
  widen_chunks(loops.chunk_extents, chunks_seen_in(second));
  return loops;
}

}  // namespace tenure::streaming
