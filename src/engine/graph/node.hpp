#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "base/shape.hpp"
#include "compiler/ir/graph.hpp"
#include "engine/graph/index_check.hpp"
#include "engine/graph/inputs.hpp"
#include "engine/graph/streamed.hpp"
#include "runtime/context.hpp"
#include "tenure/pjrt.hpp"

namespace tenure::graph {

struct HostCopies;

/// One value of the lazy graph. It is pending until evaluation gives it a buffer and drops its inputs. A view never
/// gets a buffer, and its input is never a view.
struct Node {
  Node(runtime::Context& context, ir::Operation operation, Inputs inputs);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  const Shape& shape() const { return operation.shape; }
  DType dtype() const { return operation.dtype; }
  std::size_t size_bytes() const { return byte_size(shape(), dtype()); }
  pjrt::TensorType type() const { return {dtype(), shape()}; }
  bool is_view() const { return operation.kind == ir::NodeKind::View; }
  /// Whether the value is large, and much larger than what it is made from, as an outer product is. Such a value is
  /// stored only if it has to be.
  bool is_expansion() const;
  /// Whether every element is one run-time number.
  bool is_fill() const;
  /// Whether another library may write the memory that the node, or the view, reads.
  bool is_volatile() const { return (is_view() ? inputs[0]->writers : writers).load(std::memory_order_relaxed) > 0; }
  /// Whether the node, or the view's base, is pending and was recorded on a file that is read in pieces.
  bool is_streamed() const { return (is_view() ? inputs[0]->streamed : streamed).load(std::memory_order_relaxed); }
  /// Whether a memory limit has moved the buffer to the host. It needs the evaluation lock.
  bool is_spilled() const { return buffer && buffer->space() != space; }
  /// Needed again when an input has been evaluated.
  void update_footprint();
  /// Without its inputs. It grows with the code that the node becomes.
  std::int64_t own_weight() const;

  runtime::Context& context;
  const ir::Operation operation;
  const std::int64_t size;
  /// The elements of the largest tensor that this one is an elementwise function of.
  std::atomic<std::int64_t> footprint;
  /// Of a Scalar.
  Bits scalar = 0;
  /// At least the weight of the graph that evaluation would take on: shared nodes may be counted several times. Of a
  /// streamed node, that of its heaviest path.
  std::atomic<std::int64_t> weight;
  /// Likewise, the bytes of the buffers that the pending graph reads.
  std::atomic<std::size_t> read_bytes;
  std::atomic<bool> streamed = false;
  /// The other libraries that may write the buffer.
  std::atomic<int> writers = 0;
  /// How many of them there have been.
  std::atomic<int> past_writers = 0;
  /// Whether one of them wrote from the host, and so outside every stream's order.
  std::atomic<bool> had_host_writer = false;

  // These change only before a second thread can see the node.
  /// Those of its inputs, and perhaps one more.
  Checks checks;
  /// Where the buffer is, or will be.
  MemorySpace space = MemorySpace::Device;
  /// Whether the buffer is another library's, or a file's.
  bool is_foreign = false;
  /// It stands in for a value that was deleted, and is in no graph.
  bool is_deleted = false;
  /// Of a Call. One launch makes them all, so they are evaluated together.
  std::vector<std::weak_ptr<Node>> results;

  // The context's evaluation lock guards the rest, but for the input of a view, which never changes.
  Inputs inputs;
  std::shared_ptr<const runtime::Buffer> buffer;
  /// Of a pending File, and of pending Rows.
  std::shared_ptr<const FileElements> file;
  std::shared_ptr<const RowFunction> rows;
  /// Null until the host reads the value.
  std::shared_ptr<HostCopies> host_copies;
  /// How many evaluations have computed the value without storing it.
  int times_computed = 0;
  /// Its place in the subgraph that is being taken.
  std::size_t subgraph_position = 0;
};

/// A buffer weighs as much as several operations, because it is an argument of the kernel and a stream from memory.
inline constexpr std::int64_t buffer_weight = 10;

/// Ends a node's wait, and lets go of what it was to be made from.
void set_buffer(const NodePtr& node, std::shared_ptr<const runtime::Buffer> evaluated);

NodePtr make_input(runtime::Context& context, DType dtype, const Shape& shape,
                   std::shared_ptr<const runtime::Buffer> buffer);
NodePtr make_deleted(const Node& node);
NodePtr make_scalar(runtime::Context& context, DType dtype, Bits bits);
/// A node with no elements needs no evaluation, and becomes an input.
NodePtr make_node(runtime::Context& context, ir::Operation operation, Inputs inputs = {});

/// The elements of `source` at the row-major positions that `layout` gives. Null if `source` is itself a view, and
/// no strides describe both at once.
NodePtr make_view(const NodePtr& source, const Shape& shape, const ir::Layout& layout);

/// What a view looks at, or the node itself.
inline const NodePtr& base_of(const NodePtr& node) { return node->is_view() ? node->inputs[0] : node; }
/// Where the elements are within `base_of`.
ir::Layout layout_of(const Node& node);
/// Whether those are all of the base's elements, in their order.
bool is_whole(const Node& node);

}  // namespace tenure::graph
