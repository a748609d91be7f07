#pragma once

#include <memory>

#include "compiler/ir/graph.hpp"
#include "compiler/ir/target.hpp"
#include "runtime/graph_program.hpp"

namespace tenure::engine {

/// Fuses and schedules a graph. The plan holds no kernel, only keys: each is compiled when it is first launched.
std::unique_ptr<runtime::GraphProgram> make_plan(const ir::Graph& graph, const ir::Target& target);

}  // namespace tenure::engine
