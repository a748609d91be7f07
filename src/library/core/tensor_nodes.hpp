#pragma once

#include <optional>
#include <string_view>

#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/record.hpp"
#include "engine/graph/node.hpp"
#include "tenure/tensor.hpp"

// From a public Tensor to its node in the graph, and back.

namespace tenure {

struct TensorAccess {
  static const graph::NodePtr& node(const Tensor& tensor) { return tensor.node_; }
  /// Leaves a tensor that may only be destroyed. It spares a temporary the two atomic instructions of a copy.
  static graph::NodePtr take(Tensor&& tensor) { return std::move(tensor.node_); }
  static Tensor wrap(graph::NodePtr node) { return Tensor(std::move(node)); }
};

namespace core {

[[noreturn]] void fail_deleted();
[[noreturn]] void fail_without_value();

/// Throws ValueError for a tensor that has no value, or was deleted.
inline const graph::NodePtr& node_of(const Tensor& tensor) {
  const graph::NodePtr& node = TensorAccess::node(tensor);
  if (!node) fail_without_value();
  if (node->is_deleted) fail_deleted();
  return node;
}

inline Tensor wrap(graph::NodePtr node) { return TensorAccess::wrap(std::move(node)); }
inline runtime::Context& context_of(const Tensor& tensor) { return node_of(tensor)->context; }

/// The device that the user chose, else the default. "auto" is the device of the call that is being placed, else the
/// host.
runtime::Context& context_for(const std::optional<Device>& device);
/// Throws unless a user may be given an address in that memory of the device.
void check_can_lend(std::string_view operation, runtime::Context& context, MemorySpace space);
/// Throws DeviceError unless both are on one device.
void check_same_device(std::string_view operation, const Tensor& a, const Tensor& b);

/// Records an elementwise op on inputs that broadcast to `shape`.
inline Tensor elementwise(ir::Op op, DType dtype, const Shape& shape, graph::Inputs&& inputs) {
  return wrap(engine::record({ir::NodeKind::Elementwise, dtype, shape, op}, std::move(inputs)));
}

/// The elements of `x` at the row-major positions that `layout` gives: a view of `x`, or else of a lazy copy.
inline Tensor view(const Tensor& x, const Shape& shape, const ir::Layout& layout) {
  graph::NodePtr direct = graph::make_view(node_of(x), shape, layout);
  if (direct) return wrap(std::move(direct));
  return wrap(graph::make_view(engine::record_copy(node_of(x)), shape, layout));
}

/// `x`, or a snapshot of it if another library may write its memory. A function that is no view calls this wherever
/// it would return its operand, or a view of it.
inline Tensor snapshot_if_shared(const Tensor& x) {
  return node_of(x)->is_volatile() ? wrap(engine::record_copy(node_of(x))) : x;
}

/// `eval` for tensors that are about to be read or saved. It leaves a large streamed one pending.
void prepare_to_read(const std::vector<Tensor>& tensors);

/// 0, 1, 2, ... in row-major order, as `int64`.
inline Tensor iota(const Shape& shape, runtime::Context& context) {
  return wrap(graph::make_node(context, {ir::NodeKind::Iota, int64, shape}));
}

}  // namespace core
}  // namespace tenure
