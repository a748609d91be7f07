#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// A pass that takes a kernel, and returns one in which the ops that the target lacks are written with primitives.

namespace tenure::math {

/// Replaces each op of OpClass::Composite by primitives, and each of OpClass::Function too unless the target has its
/// own functions.
ir::Kernel expand(const ir::Kernel& kernel, const ir::Target& target);
/// The same, but `is_native` decides which ops of the two classes are kept.
ir::Kernel expand(const ir::Kernel& kernel, const ir::Target& target, bool (*is_native)(ir::Op));

}  // namespace tenure::math
