#pragma once

#include <span>
#include <string>

#include "engine/graph/node.hpp"

// Takes pending nodes, and returns as text what evaluating them would do.

namespace tenure::engine {

std::string explain(std::span<const graph::NodePtr> roots);
/// Only the launches, of roots that are not streamed.
std::string explain_kernels(std::span<const graph::NodePtr> roots);

}  // namespace tenure::engine
