#pragma once

#include <span>
#include <string>

#include "graph/node.hpp"

namespace tenure::graph {
class Snapshot;
}

namespace tenure::schedule {

/// Queues the work that gives each root, or the base of a root that is a view, a buffer. All are on one device.
void evaluate(std::span<const graph::NodePtr> roots);
/// The same for a snapshot whose outputs are chosen.
void run(runtime::Context& context, graph::Snapshot& snapshot);

/// What `evaluate` would run.
std::string explain(std::span<const graph::NodePtr> roots);

/// That of the node, or of the base of a view. Null while it is pending.
std::shared_ptr<const runtime::Buffer> buffer_of(const graph::NodePtr& node);

/// Throws IndexError if the value depends on an index that was out of range. It waits for the checks that are open.
void check_indices(const graph::Node& node);

/// Gives the elements to `sink` in row-major order. Of a pending tensor, a view computes only its own part.
void read(const graph::NodePtr& wanted, runtime::ByteSink& sink);

}  // namespace tenure::schedule
