#pragma once

#include "backends/pjrt/backend.hpp"

namespace tenure::pjrt {

/// The whole graph as one StableHLO program, which is compiled at its first run.
std::unique_ptr<runtime::GraphProgram> make_graph_program(Backend& backend, const ir::Graph& graph);

}  // namespace tenure::pjrt
