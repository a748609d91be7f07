#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// A pass that takes a kernel, and returns one whose divisions and square roots round correctly on any device.

namespace tenure::math {

/// For a target without `exact_division`: returns the kernel with every floating division and square root correctly
/// rounded, using their exact remainders. The device's own instructions need only give 20 correct bits, for operands of
/// moderate size.
ir::Kernel correct_divisions(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::math
