#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/graph.hpp"

// Takes a subgraph, and returns an estimate of each node's cost, for fusion's heuristics.

namespace tenure::engine {

/// Estimates about a node and its inputs. Fusion visits consumers first, so it needs these before it has reached the
/// inputs. They only steer its choices: no result depends on them.
struct Traits {
  std::int64_t size = 1;
  /// The element count of the largest tensor that the node is an elementwise function of.
  std::int64_t footprint = 1;
  /// The cost of computing one element, in additions, including everything that may be fused into it.
  std::int64_t cost = 1;
  /// How many elements of memory its reads pass over for each one that they use, as those of a matrix's column do.
  std::int64_t spacing = 1;
  /// A reduction of the same size of which the node is an elementwise function: the node is part of its epilogue.
  std::optional<std::size_t> reduction = std::nullopt;
  /// The nearest tiled node behind it that may be fused into the same kernel.
  std::optional<std::size_t> product = std::nullopt;
  /// Whether the node is an elementwise function of that product, and of no reduction of it.
  bool follows_product = false;
  /// A shallow product or matrix of distances, much larger than its operands, of which the node is an elementwise
  /// function. Each of a few kernels may compute that again, so that it need not be stored.
  std::optional<std::size_t> repeatable = std::nullopt;
};

/// `is_stored` marks the nodes that are certain to be read from memory.
std::vector<Traits> find_traits(const ir::Graph& graph, const std::vector<bool>& is_stored);

}  // namespace tenure::engine
