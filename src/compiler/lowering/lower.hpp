#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// Lowering: takes a traced kernel and a target, and returns a kernel with only the ops that the target's emitter
// handles.

namespace tenure::lowering {

/// Runs the passes that take a traced kernel to the form that the target's emitter accepts, and verifies the result.
ir::Kernel lower(ir::Kernel kernel, const ir::Target& target);

}  // namespace tenure::lowering
