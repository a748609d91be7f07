#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "base/shape.hpp"
#include "base/source_lines.hpp"
#include "compiler/ir/graph.hpp"
#include "compiler/schedules/composite.hpp"
#include "engine/graph/deferred_check.hpp"
#include "engine/graph/inputs.hpp"
#include "engine/graph/read_patterns.hpp"
#include "engine/graph/streamed.hpp"
#include "engine/graph/value_id.hpp"
#include "runtime/context.hpp"
#include "tenure/pjrt.hpp"

namespace tenure::graph {

struct HostCopies;

/// One value of the lazy graph. It is pending until evaluation gives it a buffer and drops its inputs. A view never
/// gets a buffer, and its input is never a view.
struct Node {
  Node(runtime::Context& context, ir::Operation&& operation, Inputs&& inputs);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  const Shape& shape() const { return operation.shape; }
  DType dtype() const { return operation.dtype; }
  ir::NodeKind kind() const { return operation.kind; }
  std::size_t size_bytes() const { return static_cast<std::size_t>(size) * detail::row_of(dtype()).size_bytes; }
  pjrt::TensorType type() const { return {dtype(), shape()}; }
  bool is_view() const { return kind() == ir::NodeKind::View; }
  /// Whether it is a Composite that has no value, but only Results.
  bool has_results() const { return operation.composite && !operation.composite->results.empty(); }
  /// The node if it is a tiled sum of products, or the pending one that it rounds to a narrow float; else null. It
  /// needs the evaluation lock.
  const Node* product() const;
  /// Whether the value is large, and much larger than what it is made from, as an outer product is. Such a value is
  /// materialised only if it has to be.
  bool is_expansion() const;
  /// Whether every element is one run-time number. It needs the evaluation lock.
  bool is_fill() const;
  /// Whether a kernel makes the pending value faster than it could read it. It needs the evaluation lock.
  bool is_generated() const;
  /// Whether another library may write the memory that the node, or the view, reads.
  bool is_volatile() const { return (is_view() ? inputs[0]->writers : writers).load(std::memory_order_relaxed) > 0; }
  /// Whether the node, or the view's base, is pending and was recorded on a file that is read in pieces.
  bool is_streamed() const { return (is_view() ? inputs[0]->streamed : streamed).load(std::memory_order_relaxed); }
  /// Whether a streamed value has been written to a temporary file. It needs the evaluation lock.
  bool is_checkpointed() const { return file && kind() != ir::NodeKind::File; }
  /// Whether a memory limit has moved the buffer to the host. It needs the evaluation lock.
  bool is_spilled() const { return buffer && buffer->space() != space; }
  /// Call this again when an input has been evaluated.
  void update_footprint();
  /// The *work* of the node without its inputs: a measure of the code that it adds to a kernel, where an addition is 1.
  int own_work() const { return is_evaluated.load(std::memory_order_relaxed) ? buffer_work : operation_work; }

  /// A buffer counts as much as several operations, because it is an argument of the kernel and a stream from memory.
  static constexpr int buffer_work = 10;

  runtime::Context& context;
  const ir::Operation operation;
  const std::int64_t size;
  const int operation_work;
  /// At least the work of the pending graph behind the node: shared nodes may be counted several times.
  std::atomic<int> work;
  /// For a streamed node: how hard the job behind it is. See `engine/evaluation/streamed_depth.hpp`.
  std::atomic<int> streamed_depth = 0;
  /// For a streamed node: an id for the part of a file whose rows its first axis follows, or zero.
  std::atomic<std::uint64_t> streamed_rows = 0;
  /// The elements of the largest tensor that this one is an elementwise function of.
  std::atomic<std::int64_t> footprint;
  /// It changes if the buffer is written in place.
  std::atomic<ValueId> value_id = 0;
  /// The latest period of a thread's pending work that has counted the node.
  std::atomic<std::uint64_t> counted_in = 0;
  /// The elements, once they are evaluated on a device that interprets small work. They can be read with no lock.
  std::atomic<std::byte*> host_data = nullptr;
  /// The other libraries that may write the buffer.
  std::atomic<int> writers = 0;
  /// How many of them there have been.
  std::atomic<int> past_writers = 0;
  /// Whether one of them wrote from the host, and so outside every stream's order.
  std::atomic<bool> had_host_writer = false;
  /// Whether `host_copies` has all of the value.
  std::atomic<bool> is_on_host = false;
  /// Whether it is interpreted: it has small tensors, and so has all that is pending behind it.
  std::atomic<bool> is_small = false;
  std::atomic<bool> streamed = false;
  std::atomic<bool> is_evaluated = false;
  /// Whether an evaluation is running that stores the node or frees its inputs. It changes under the evaluation lock.
  std::atomic<bool> is_claimed = false;

  // These change only while no second thread can see the node.
  /// Where the buffer is, or will be.
  MemorySpace space = MemorySpace::Device;
  /// Whether the buffer is another library's, or a file's.
  bool is_foreign = false;
  /// It is the placeholder for a value that was deleted, and is in no graph.
  bool is_deleted = false;
  /// Whether the device interprets small work, and this operation by itself is that.
  bool has_small_tensors = false;
  /// For a Scalar that no user holds, and for an Empty: whether any equal one may take its place.
  bool is_anonymous = false;
  /// Whether `operation` no longer tells how the value came about: the host has computed it, or has assigned to it.
  bool is_from_host = false;
  /// Whether it is the copy of an index array on the host, whose values are checked at the call.
  bool is_host_index = false;
  /// Whether it is a step in decoding quantised weights. Such a value is computed anew for each use, and is kept only
  /// if a user evaluates it.
  bool is_decoding = false;
  /// For such weights, and elementwise functions of them: the sum of the strides, each a power of two, of the axes into
  /// which decoding divides a block, and of the block's size. Loops that are split there can read the bytes by strides.
  std::uint16_t block_strides = 0;
  /// For a Scalar.
  Bits scalar = 0;
  ReadPatterns patterns;
  /// The user's line that recorded the operation, if that is known.
  const SourceLine* line = nullptr;
  /// Those of its inputs, and perhaps one more.
  Checks checks;
  /// For a Composite. One launch makes them all, so they are evaluated together.
  std::vector<std::weak_ptr<Node>> results;

  // The context's evaluation lock guards the rest, except the input of a view, which never changes.
  Inputs inputs;
  /// Declared before the buffer, so that it outlives it.
  runtime::Spiller::Watch spiller_watch;
  std::shared_ptr<const runtime::Buffer> buffer;
  /// For a pending File or a streamed node that has been checkpointed, and for pending Rows.
  std::shared_ptr<const FileElements> file;
  std::shared_ptr<const RowFunction> rows;
  /// Null until the host reads the value.
  std::shared_ptr<HostCopies> host_copies;
  /// How many evaluations have computed the value without materialising it.
  int times_computed = 0;
  /// Whether it was materialised because later evaluations need it too, as a loop's state is.
  bool is_reused = false;
  /// Its place in the subgraph that is being collected.
  std::uint32_t subgraph_position = 0;
};

/// Makes the node evaluated, and drops its inputs.
void set_buffer(const NodePtr& node, std::shared_ptr<const runtime::Buffer> evaluated);

NodePtr make_input(runtime::Context& context, DType dtype, const Shape& shape,
                   std::shared_ptr<const runtime::Buffer> buffer);
NodePtr make_deleted(const Node& node);
/// It is anonymous.
NodePtr make_scalar(runtime::Context& context, DType dtype, Bits bits);
/// A node with no elements needs no evaluation, and becomes an input. A reduction or a Scan is given its order.
NodePtr make_node(runtime::Context& context, ir::Operation&& operation, Inputs&& inputs = {});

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
