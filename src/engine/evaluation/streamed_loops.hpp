#pragma once

#include <span>

#include "engine/graph/node.hpp"

// Keeps the cost of each step of a loop over streamed tensors constant. A pass over a file costs so much that streamed
// work is left pending for long. But a value that is deep (`streamed_depth.hpp`) is computed before it is used again.

namespace tenure::engine {

/// Takes a streamed node that is being recorded, cuts the graph behind its deep inputs, and sets its depth.
void bound_streamed_depth(graph::Node& node);

/// Call this before evaluating streamed roots. As for other tensors, a small value behind them that users hold is
/// computed at most twice: this evaluates those that are due.
void store_reused_values(std::span<const graph::NodePtr> roots);

/// Call this before computing streamed roots, none of which is a view. It stores a loop's large state behind them, in
/// memory or in a checkpoint, if pass after pass would otherwise repeat its work.
void store_growing_states(std::span<const graph::NodePtr> roots);

/// Makes the node, or the view's base, an ordinary one if all that connected it to a file has been evaluated by now.
void update_streamed(const graph::NodePtr& node);

}  // namespace tenure::engine
