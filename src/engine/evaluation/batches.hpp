#pragma once

#include <span>

#include "engine/graph/subgraph.hpp"
#include "runtime/threads/waiting.hpp"

// Takes many roots, and returns them as subgraphs of a size that one kernel could hold.

namespace tenure::engine {

/// Enough for a few hundred operations on a few dozen tensors. Larger kernels take long to compile, and spill
/// registers.
inline constexpr int max_kernel_work = 400;

/// Adds the first roots to an empty subgraph until that is full, and returns the others. Those that are evaluated or
/// streamed are left out. It needs the evaluation lock.
inline std::span<const graph::NodePtr> take_batch(std::span<const graph::NodePtr> roots, graph::Subgraph& subgraph) {
  for (; !roots.empty() && subgraph.work() <= max_kernel_work; roots = roots.subspan(1)) {
    const graph::NodePtr& base = graph::base_of(roots[0]);
    if (!base->buffer && !base->is_streamed()) subgraph.add(base);
  }
  return roots;
}

/// Calls `visit` for each batch, with its outputs chosen and under the evaluation lock. It evaluates nothing.
template <class Visit>
void for_each_batch(std::span<const graph::NodePtr> roots, Visit visit) {
  const runtime::InterruptibleLock lock(roots[0]->context.evaluation_mutex());
  while (!roots.empty()) {
    graph::Subgraph subgraph;
    roots = take_batch(roots, subgraph);
    subgraph.choose_outputs();
    if (!subgraph.entries().empty()) visit(subgraph);
  }
}

}  // namespace tenure::engine
