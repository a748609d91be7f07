#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// A pass that takes a kernel, and returns one with only the floating atomics that the target has.

namespace tenure::math {

/// Emulates the floating atomics that the target lacks. An array that has one becomes an array of integers with the
/// same bits, and its atomic arithmetic becomes compare-and-swap loops. Run this after `represent`.
ir::Kernel swap_float_atomics(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::math
