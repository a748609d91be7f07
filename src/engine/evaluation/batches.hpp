#pragma once

#include <span>

#include "engine/evaluation/record.hpp"
#include "engine/graph/snapshot.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::schedule {

/// Takes the roots in batches, so that many small graphs do not add up to one huge kernel. It stops at the first
/// snapshot that `handle` returns false for. Streamed roots are left out.
template <class Handle>
void for_each_snapshot(std::span<const graph::NodePtr> roots, Handle handle) {
  const runtime::PatientLock lock(roots[0]->context.evaluation_mutex());
  for (auto root = roots.begin(); root != roots.end();) {
    graph::Snapshot snapshot;
    for (; root != roots.end() && snapshot.weight() <= weight_budget; ++root) {
      const graph::NodePtr& base = graph::base_of(*root);
      if (!base->buffer && !base->is_streamed()) snapshot.add(base);
    }
    if (snapshot.weight() == 0) continue;
    snapshot.choose_outputs();
    if (!handle(snapshot)) return;
  }
}

}  // namespace tenure::schedule
