#pragma once

#include <span>

#include "engine/evaluation/record.hpp"
#include "engine/graph/subgraph.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::engine {

/// Takes the roots in batches, so that many small graphs do not add up to one huge kernel. It stops at the first
/// subgraph that `handle` returns false for. Streamed roots are left out.
template <class Handle>
void for_each_subgraph(std::span<const graph::NodePtr> roots, Handle handle) {
  const runtime::InterruptibleLock lock(roots[0]->context.evaluation_mutex());
  for (auto root = roots.begin(); root != roots.end();) {
    graph::Subgraph subgraph;
    for (; root != roots.end() && subgraph.weight() <= weight_budget; ++root) {
      const graph::NodePtr& base = graph::base_of(*root);
      if (!base->buffer && !base->is_streamed()) subgraph.add(base);
    }
    if (subgraph.weight() == 0) continue;
    subgraph.choose_outputs();
    if (!handle(subgraph)) return;
  }
}

}  // namespace tenure::engine
