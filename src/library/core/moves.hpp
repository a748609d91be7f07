#pragma once

#include "engine/graph/node.hpp"

// Takes a value, and gives the same value on another device with as little copying as it can. Pending elementwise work
// is recorded again over there, so `zeros(n)` costs nothing to move, and a large broadcast only its operands.

namespace tenure::core {

/// False for a value that is tied to its place: a streamed one, and one in memory that is shared or was asked for.
bool can_move(const graph::Node& node);

struct MoveSize {
  std::size_t copied_bytes = 0;
  /// Whether an expansion would have to be materialised for it, such as a product that is about to be reduced.
  bool stores_expansion = false;
};

/// `destination` is null if it has not been started.
MoveSize size_of_move(const graph::NodePtr& node, const runtime::Context* destination);

/// The line profile counts it, unless nothing has to be copied.
graph::NodePtr moved(const graph::NodePtr& node, runtime::Context& context);

}  // namespace tenure::core
