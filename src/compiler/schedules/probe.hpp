#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

namespace tenure::schedules {

/// A lowered kernel with which to try a device: group `g` sets `output[g] = input[g] / 2`, in `float32`. Its arguments
/// are the two addresses, the input's first.
ir::Kernel halving_kernel(const ir::Target& target);

}  // namespace tenure::schedules
