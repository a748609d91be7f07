#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

namespace tenure::math {

/// For a target without `exact_division`: corrects every floating quotient and square root, by their exact remainders,
/// to the nearest float. The device's own need only have 20 right bits, for operands of moderate size.
ir::Kernel correct_divisions(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::math
