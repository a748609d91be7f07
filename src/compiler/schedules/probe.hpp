#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// Takes a target, and returns the small kernel with which a device is tested.

namespace tenure::schedules {

/// A lowered kernel for testing that a device works: group `g` sets `output[g] = input[g] / 2`, in `float32`. Its
/// arguments are the input's address and then the output's.
ir::Kernel halving_kernel(const ir::Target& target);

}  // namespace tenure::schedules
