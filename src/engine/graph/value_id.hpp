#pragma once

#include <atomic>
#include <cstdint>

// Value numbering: nodes with equal ids have equal values.

namespace tenure::graph {

struct Node;

using ValueId = std::uint64_t;

/// An id that no other value has. A thread's ids count up.
inline ValueId new_value_id() {
  constexpr int block_bits = 24;
  static constinit std::atomic<ValueId> blocks = 0;
  static constinit thread_local ValueId next = 0;
  if (next % (ValueId{1} << block_bits) == 0) next = ++blocks << block_bits;
  return next++;
}

/// A hash of a pending node's operation and of its inputs' ids. No other thread may see the node yet.
ValueId structural_id(const Node& node);

}  // namespace tenure::graph
