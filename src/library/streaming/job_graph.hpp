#pragma once

#include <vector>

#include "engine/graph/node.hpp"
#include "library/streaming/box.hpp"

// Takes pending nodes, and returns a copy of their graph in which each vertex has a strategy for being computed box by
// box.

namespace tenure::streaming {

/// How the values of a box of a vertex are obtained.
enum class Strategy : std::uint8_t {
  /// An input that is not streamed. The engine evaluates its node as usual, and a box is a view of that.
  External,
  /// The box is read from a file.
  File,
  /// The box is a view of a box of the input.
  View,
  /// The box is computed from boxes of the inputs, independently of other blocks.
  Local,
  /// A scan: computed like Local, and then combined with the last values of the previous block.
  Carried,
  /// A reduction across blocks. It is computed whole, before its users, by merging the blocks' partial results.
  Merged,
  /// Cannot be streamed: it is computed whole, from whole inputs.
  Whole,
};

/// For each axis of a vertex, the distance in file bytes from its first element to its last. Reading is fastest when
/// the axis with the largest span is the outermost loop.
using Spans = std::vector<double>;

struct Vertex {
  ir::Operation operation;
  /// Indices of the input vertices, which all come earlier in the graph.
  std::vector<std::size_t> inputs = {};
  /// The node that this vertex copies. Null for a vertex that the job added.
  graph::NodePtr node = nullptr;
  std::shared_ptr<const graph::FileElements> file = nullptr;
  std::shared_ptr<const graph::RowFunction> rows = nullptr;
  /// For a Local Update: the box that its second input is written to.
  Box place = {};
  Strategy strategy = Strategy::Local;
  /// How much it adds to the size of a fused kernel, including the views that it reads. See `Node::own_work`.
  std::int64_t work = 0;
  Spans spans = {};
  /// For each axis, how many indices one chunk of the files covers, which is 1 where they have no chunks.
  Shape chunk_extents = {};
  /// Whether its values come from a file, not counting paths through a materialised vertex.
  bool depends_on_file = false;
  /// Whether it is computed whole and held in memory before anything uses it.
  bool is_materialized = false;
  /// Whether it is materialised, and its node keeps the values afterwards: a file that is loaded, or a loop's step.
  bool is_kept = false;
  /// The last vertex that reads it, directly or through views.
  std::size_t last_user = 0;

  ir::NodeKind kind() const { return operation.kind; }
  const Shape& shape() const { return operation.shape; }
  DType dtype() const { return operation.dtype; }
  std::size_t bytes_of(const Box& box) const { return byte_size(extents_of(box), dtype()); }
  /// For an External vertex: whether kernels generate its values, so that it needs no buffer.
  bool takes_no_memory() const { return kind() == ir::NodeKind::Scalar || kind() == ir::NodeKind::Iota; }
  /// A name for messages, such as "sort" or "sum".
  std::string name() const;
};

/// A box of a vertex.
struct VertexBox {
  std::size_t vertex = 0;
  Box box = {};

  friend auto operator<=>(const VertexBox&, const VertexBox&) = default;
};

/// A copy of the pending graph behind some roots, in topological order; a vertex is the copy of one node. Working on a
/// copy lets a long job run without holding the device's lock.
class JobGraph {
 public:
  explicit JobGraph(std::span<const graph::NodePtr> roots, std::string_view needed_by = {});

  runtime::Context& context() const { return *context_; }
  /// The vertex of each root.
  const std::vector<std::size_t>& roots() const { return roots_; }
  /// The operation that needs the roots whole in memory, for error messages. Empty if there is none.
  const std::string& needed_by() const { return needed_by_; }
  std::size_t size() const { return vertices_.size(); }
  const Vertex& operator[](std::size_t vertex) const { return vertices_[vertex]; }
  VertexBox all_of(std::size_t vertex) const { return {vertex, whole_box(vertices_[vertex].shape())}; }
  /// Whether the box is stored in its vertex's node when the job ends. That holds for all of a root, of a kept vertex,
  /// and of a Merged vertex, whose pass then never has to be repeated.
  bool is_result(const VertexBox& part) const;
  /// Follows views down to their base. A vertex that is not a view is its own base.
  std::size_t base_of(std::size_t vertex) const;

  /// Has a File vertex read whole and kept in its node. Call this before `split_at`.
  void load(std::size_t file) { vertices_[file].is_kept = true; }
  /// Chooses the final strategies. Reductions, scans and sorts start as Local; those whose rows span more than
  /// `row_bytes` of a file may become Merged, Carried or Whole. It also marks the vertices that must be materialised.
  /// With `may_merge_chunks`, so may a reduction whose whole rows would decode each chunk many times.
  void split_at(double row_bytes, bool may_merge_chunks = true);
  /// Whether that was chosen for any.
  bool merges_chunks() const { return merges_chunks_; }

 private:
  void append(const graph::NodePtr& node, std::vector<std::size_t> inputs);

  runtime::Context* context_;
  std::string needed_by_;
  std::vector<Vertex> vertices_;
  std::vector<std::size_t> roots_;
  bool merges_chunks_ = false;
};

/// The iteration space of a Reduce, a Contraction or a row function, including the axes that it reduces.
struct Loops {
  Shape extents;
  Spans spans;
  AxisMask reduced = 0;
  Shape chunk_extents = {};
};

Loops loops_of(const JobGraph& graph, const Vertex& vertex);

}  // namespace tenure::streaming
