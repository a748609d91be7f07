#pragma once

#include "base/spin_lock.hpp"
#include "engine/graph/node.hpp"

// Assignments that the host makes at once, in a tensor's own memory, with no Update node.

namespace tenure::engine {

/// Whether the host may write the memory of `whole` now: no other tensor and no pending result would see that, unless
/// they share the memory on purpose. The caller must keep other threads from copying `whole` until it has written.
bool can_overwrite(const graph::NodePtr& whole);
/// Call this after each such write, with the node that has the buffer.
void note_overwritten(graph::Node& base);

/// What an Update would do: `values` and `offsets`, which may be null, broadcast to `shape`.
struct PartWrite {
  const Shape& shape;
  const ir::Layout& layout;
  const graph::NodePtr& values;
  const graph::NodePtr& offsets;
};

/// Does the write if it is small work and `whole` can be overwritten, for which it evaluates the pending results that
/// read `whole`. Returns whether it did. Other threads copy `whole` only under `guard`, if there is one.
bool try_to_overwrite(const graph::NodePtr& whole, const PartWrite& write, SpinLock* guard);

}  // namespace tenure::engine
