#pragma once

#include <memory>

#include "engine/evaluation/steps.hpp"
#include "runtime/graph_program.hpp"

// Takes the steps of a graph, and returns a program that runs them.

namespace tenure::engine {

/// `fusion` is that of the steps, or one that they were refitted from. The program holds no kernel, only keys: each is
/// compiled when it is first launched. It holds no state of a run either.
std::unique_ptr<runtime::GraphProgram> make_program(Steps steps, std::shared_ptr<const Fusion> fusion);

}  // namespace tenure::engine
