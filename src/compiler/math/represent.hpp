#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// A pass that takes a kernel with any dtypes, and returns one with only bools, integers, `float32` and `float64`.

namespace tenure::math {

/// Returns the kernel without the dtypes that emitters do not handle. A complex value becomes its two parts, and a
/// field element the words of its coefficients. A narrow float becomes its bits, and each op on it is computed in
/// `float32` and rounded.
ir::Kernel represent(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::math
