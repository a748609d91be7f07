#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

namespace tenure::math {

/// Replaces each op of OpClass::Composite by primitives, and each of OpClass::Function too unless the target has its
/// own functions.
ir::Kernel expand(const ir::Kernel& kernel, const ir::Target& target);
/// The same, but it keeps just those of both classes that `is_native` holds for.
ir::Kernel expand(const ir::Kernel& kernel, const ir::Target& target, bool (*is_native)(ir::Op));

}  // namespace tenure::math
