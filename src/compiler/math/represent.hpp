#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

namespace tenure::math {

/// Removes the dtypes that no emitter knows. A complex value becomes its two parts, and a field's element the words of
/// its coefficients. A 16-bit float becomes its bits, and each op on it is done in `float32` and rounded.
ir::Kernel represent(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::math
