#pragma once

#include <cstddef>

#include "engine/graph/node.hpp"

// How the interpreter reads the inputs of a small node: as packed arrays, in place or in scratch memory.

namespace tenure::small {

/// The elements of an evaluated node, or the number of a Scalar; null for any other node. The node must not be a view.
inline const std::byte* data_of(const graph::Node& node) {
  if (const std::byte* data = node.host_data.load(std::memory_order_acquire)) return data;
  const bool is_number = node.kind() == ir::NodeKind::Scalar && node.is_small;
  return is_number ? reinterpret_cast<const std::byte*>(&node.scalar) : nullptr;
}

/// The same for a node or a view: the elements of its base.
inline const std::byte* base_data_of(const graph::Node& node) {
  return data_of(node.is_view() ? *node.inputs[0] : node);
}

/// One of this thread's few blocks of scratch memory. It is valid until that block is asked for again.
std::byte* scratch(std::size_t block, std::size_t size_bytes);

struct Packed {
  const std::byte* data = nullptr;
  /// Whether one element stands for all.
  bool is_uniform = false;
};

/// The input broadcast to `shape`, which has `size` elements. It is copied to that scratch block unless it is packed.
Packed broadcast_input(const graph::Node& input, const Shape& shape, std::int64_t size, std::size_t block);
/// Each element of the input, in row-major order.
const std::byte* packed_input(const graph::Node& input, std::size_t block);

/// Whether these integers are few, can be read now, and are all valid indices into an axis of this extent.
bool are_known_within(const graph::Node& indices, std::int64_t extent);

/// The layout that reads the input's base as if the input had been broadcast to `shape`.
ir::Layout broadcast_layout_of(const graph::Node& input, const Shape& shape);

}  // namespace tenure::small
