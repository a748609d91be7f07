#pragma once

#include <span>
#include <string>

#include "graph/node.hpp"

namespace tenure::graph {
class Snapshot;
}

namespace tenure::schedule {

/// Queues the work that gives each root, or the base of a root that is a view, a buffer. All are on one device. By
/// default the work goes to the current stream.
void evaluate(std::span<const graph::NodePtr> roots, runtime::Stream* stream = nullptr);
/// The same for a snapshot whose outputs are chosen.
void run(runtime::Context& context, runtime::Stream& stream, graph::Snapshot& snapshot);

/// What `evaluate` would run.
std::string explain(std::span<const graph::NodePtr> roots);

/// That of the node, or of the base of a view. Null while it is pending.
std::shared_ptr<const runtime::Buffer> buffer_of(const graph::NodePtr& node);

}  // namespace tenure::schedule
