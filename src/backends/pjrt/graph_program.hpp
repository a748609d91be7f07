#pragma once

#include "backends/pjrt/backend.hpp"

// Takes a graph, and returns a program that runs it on a PJRT device.

namespace tenure::pjrt {

/// The graph usually becomes one StableHLO program (see stages.hpp), which is compiled at its first run.
std::unique_ptr<runtime::GraphProgram> make_graph_program(Backend& backend, const ir::Graph& graph);

}  // namespace tenure::pjrt
