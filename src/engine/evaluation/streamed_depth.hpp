#pragma once

#include "engine/graph/node.hpp"

// Takes a streamed node, and returns its *depth*: how hard the job behind it is. Planning a job, the halo of its blocks
// and the results that it holds grow with each reduction and each shifted slice that it has in sequence. Work that
// stays within the rows of one part of a file, as a network does on a batch, adds next to nothing.

namespace tenure::engine {

/// A streamed node of up to this size is kept in memory once it has been computed.
inline constexpr std::size_t small_result_bytes = std::size_t{1} << 20;

inline bool is_small_result(const graph::Node& node) { return node.size_bytes() <= small_result_bytes; }

/// Sets the node's depth, and the part of a file that its rows come from. Those of its inputs must be up to date.
void measure_depth(graph::Node& node);

/// Whether the node is streamed, and so deep that it should be computed before more work is recorded on it.
bool is_deep(const graph::Node& node);

/// Whether the node reads a deep value through this input, and would be deeper still.
bool deepens(const graph::Node& node, const graph::NodePtr& input);

}  // namespace tenure::engine
