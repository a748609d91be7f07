#pragma once

#include "compiler/ir/graph.hpp"

// Takes a graph, and finds in it the products of a softmax with values, whose scores come from a product themselves.

namespace tenure::graph {

/// Turns each such Contraction into an Attention of the scores, so that no weight need be stored. The nodes of the
/// softmax keep their positions, and lose their consumer.
void find_attention(ir::Graph& graph);

}  // namespace tenure::graph
