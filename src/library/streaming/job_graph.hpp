#pragma once

#include <vector>

#include "engine/graph/node.hpp"
#include "library/streaming/box.hpp"

namespace tenure::streaming {

/// How a box of a vertex comes about.
enum class Strategy : std::uint8_t {
  /// It is viewed in the original node, which the ordinary evaluation takes care of.
  Given,
  /// It is read.
  File,
  /// It is viewed in a box of the input.
  View,
  /// It is computed from boxes of the inputs.
  Local,
  /// The same for a scan, which goes on from the box before.
  Carried,
  /// Only as a whole, from partial results, in a pass of its own.
  Merged,
  /// Only as a whole, from whole inputs.
  Whole,
};

/// For each axis: the bytes of a file that lie between its two ends. Reading is fastest with the widest outermost.
using Spans = std::vector<double>;

struct Vertex {
  ir::Operation operation;
  /// Positions of earlier vertices.
  std::vector<std::size_t> inputs = {};
  /// Null for one that was added.
  graph::NodePtr node = nullptr;
  std::shared_ptr<const graph::FileElements> file = nullptr;
  std::shared_ptr<const graph::RowFunction> rows = nullptr;
  /// Of a Local Update: the box that its second input fills.
  Box place = {};
  Strategy strategy = Strategy::Local;
  /// What it adds to the size of a kernel, with the views that it reads.
  std::int64_t weight = 0;
  Spans spans = {};
  /// Whether a file feeds it, other than through a vertex that is kept.
  bool flows = false;
  /// Whether it is made whole before anything that uses it.
  bool is_kept = false;
  /// Of a File: whether its node gets the values, as if it had been loaded.
  bool is_loaded = false;
  /// The last vertex that reads it, directly or through views.
  std::size_t last_user = 0;

  ir::NodeKind kind() const { return operation.kind; }
  const Shape& shape() const { return operation.shape; }
  DType dtype() const { return operation.dtype; }
  std::size_t bytes_of(const Box& box) const { return byte_size(extents_of(box), dtype()); }
  /// Of a given one: whether kernels make its values themselves.
  bool takes_no_memory() const { return kind() == ir::NodeKind::Scalar || kind() == ir::NodeKind::Iota; }
  /// For people: "sort", "sum".
  std::string name() const;
};

/// A box of a vertex.
struct VertexBox {
  std::size_t vertex = 0;
  Box box = {};

  friend auto operator<=>(const VertexBox&, const VertexBox&) = default;
};

/// A copy of the pending graph behind some roots, with every vertex after its inputs. A job takes long, and holds no
/// lock meanwhile.
class JobGraph {
 public:
  explicit JobGraph(std::span<const graph::NodePtr> roots, std::string_view needed_by = {});

  runtime::Context& context() const { return *context_; }
  /// The vertex of each root.
  const std::vector<std::size_t>& roots() const { return roots_; }
  /// The operation that takes the roots whole. Empty if there is none.
  const std::string& needed_by() const { return needed_by_; }
  std::size_t size() const { return vertices_.size(); }
  const Vertex& operator[](std::size_t vertex) const { return vertices_[vertex]; }
  VertexBox all_of(std::size_t vertex) const { return {vertex, whole_box(vertices_[vertex].shape())}; }
  /// Whether a node gets the part's values in the end: a root does, and a merged one, so that no pass is made twice.
  bool is_result(const VertexBox& part) const;
  /// What a view looks at, or the vertex itself.
  std::size_t base_of(std::size_t vertex) const;

  /// Before the graph is split: has a File read once and for all.
  void load(std::size_t file) { vertices_[file].is_loaded = true; }
  /// At first all is computed together. This sets apart the reductions, scans and sorts whose rows span more than
  /// `row_bytes` of a file, and what has to be whole.
  void split_at(double row_bytes);

 private:
  void append(const graph::NodePtr& node, std::vector<std::size_t> inputs);

  runtime::Context* context_;
  std::string needed_by_;
  std::vector<Vertex> vertices_;
  std::vector<std::size_t> roots_;
};

/// The loops of a Reduce, a Matmul or a row function, before any of them is reduced.
struct Loops {
  Shape extents;
  Spans spans;
  AxisMask reduced = 0;
};

Loops loops_of(const JobGraph& graph, const Vertex& vertex);

}  // namespace tenure::streaming
