#pragma once

#include "compiler/interpreter/element_program.hpp"
#include "engine/graph/node.hpp"

// Takes an elementwise op of many instructions, such as a sine, and runs it as machine code once a program has spent
// long interpreting it. The code is compiled in the background, so nothing waits for it, and it gives the same bits.

namespace tenure::small {

/// Takes what `ElementProgram::run` takes, for the op of `node`. Returns false, and computes nothing, while there is no
/// code yet. It needs the evaluation lock.
bool run_compiled(const graph::Node& node, const interpreter::ElementProgram& program, std::byte* result,
                  const interpreter::LoopOperands& operands, unsigned uniform);

}  // namespace tenure::small
