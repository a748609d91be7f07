#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

namespace tenure::math {

/// Where a memory of floats has an atomic that the target lacks, it becomes a memory of their bits, and its atomic
/// arithmetic becomes loops around compare-and-swap. This follows `represent`.
ir::Kernel swap_float_atomics(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::math
