#pragma once

#include <span>

#include "engine/graph/node.hpp"

// Keeps the cost of each step of a loop over streamed tensors constant. A pass over a file costs so much that streamed
// work is left pending for long. But planning a job, and the halo of its blocks, grow with each reduction and each
// shifted slice that it has in sequence, and its memory with each large result that it adds up. That count is a node's
// *depth*, and a deep value is computed before it is used again.

namespace tenure::engine {

/// Takes a streamed node that is being recorded, cuts the graph behind its deep inputs, and sets its depth.
void bound_streamed_depth(graph::Node& node);

/// Call this before evaluating streamed roots. As for other tensors, a small value behind them that users hold is
/// computed at most twice: this evaluates those that are due.
void store_reused_values(std::span<const graph::NodePtr> roots);

/// Makes the node, or the view's base, an ordinary one if all that connected it to a file has been evaluated by now.
void update_streamed(const graph::NodePtr& node);

}  // namespace tenure::engine
