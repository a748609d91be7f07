#pragma once

#include "engine/graph/node.hpp"

// Keeps the cost of each step of a loop over streamed tensors constant. A pass over a file costs so much that streamed
// work is left pending for long. But planning a job, and the halo of its blocks, grow with each reduction and each
// shifted slice that it has in sequence. That count is a node's *depth*, and a deep value is computed before it is used
// again.

namespace tenure::engine {

/// Takes a streamed node that is being recorded, cuts the graph behind its deep inputs, and sets its depth.
void bound_streamed_depth(graph::Node& node);

}  // namespace tenure::engine
