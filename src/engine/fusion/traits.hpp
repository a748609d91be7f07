#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/graph.hpp"

namespace tenure::engine {

/// What fusion would like to know about a node's inputs before it has reached them. These are estimates: they steer
/// its choices, and no result depends on them.
struct Traits {
  std::int64_t size = 1;
  /// The elements of the largest tensor that the node is an elementwise function of.
  std::int64_t footprint = 1;
  /// The price of one element, in additions, with all that may be fused into it.
  std::int64_t cost = 1;
  /// The axis along which the memory behind the node is contiguous.
  std::size_t fast_axis = 0;
  /// A reduction that the node is an elementwise function of, and as large as.
  std::optional<std::size_t> reduction = std::nullopt;
  /// For a reduction: whether its input's fast axis is among those reduced.
  bool reduces_fast_axis = false;
};

/// `is_stored` marks the nodes that are certain to be read from memory.
std::vector<Traits> find_traits(const ir::Graph& graph, const std::vector<bool>& is_stored);

}  // namespace tenure::engine
