#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"

// XLA's plugin for CPUs can fuse a read of an Update's base into the Update itself, and then overwrite elements that it
// has yet to read, as in `x[1:] = x[:-1] + 1`. No StableHLO op keeps the two apart. This finds where that could happen.

namespace tenure::stablehlo {

/// Whether computing `reader` may read the memory that XLA gives to `base`. The nodes that `is_stored` marks are
/// parameters of the program, so what they were computed from does not count. It may be shorter than the graph.
bool may_overlap(const ir::Graph& graph, std::size_t base, std::size_t reader, const std::vector<bool>& is_stored = {});

}  // namespace tenure::stablehlo
