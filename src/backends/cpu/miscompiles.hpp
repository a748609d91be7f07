#pragma once

#include <string_view>

// Takes an object file from LLVM, and looks for instructions that LLVM is known to get wrong.

namespace tenure::cpu {

/// Whether x86 code may have a `vpternlog` that merges under a mask and reads memory. Before version 23, LLVM gives it
/// a wrong truth table in two of the orders of its operands, as in `where(c, copysign(a, b), b)` on the bits. Other
/// bytes can look like it too.
bool may_have_masked_ternary_logic(std::string_view object);

}  // namespace tenure::cpu
