#pragma once

#include <span>
#include <string>

#include "graph/node.hpp"

namespace tenure::schedule {

/// Adds an operation to the graph of its inputs. If that makes the pending graph too heavy, the node is evaluated at
/// once: a loop that never reads its result must not grow without end.
graph::NodePtr record(ir::Operation operation, graph::Inputs inputs);

/// Queues the work that gives each root, or the base of a root that is a view, a buffer. All are on one device.
void evaluate(std::span<const graph::NodePtr> roots);

/// What `evaluate` would run.
std::string explain(std::span<const graph::NodePtr> roots);

/// Gives the elements to `sink` in row-major order. Of a pending tensor, a view computes only its own part.
void read(const graph::NodePtr& node, runtime::ByteSink& sink);

}  // namespace tenure::schedule
