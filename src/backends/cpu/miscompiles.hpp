#pragma once

#include <string_view>

// Takes an object file from LLVM, and looks for instructions that LLVM is known to get wrong.

namespace tenure::cpu {

/// Whether x86 code may have a `vpternlog` that merges under a mask. Before version 23, LLVM can give it a wrong truth
/// table when it reorders the operands to read a constant from memory, as in `where(c, copysign(a, b), b)` on the bits.
/// The constant may end up in a register all the same. Other bytes can look like the instruction too.
bool may_have_masked_ternary_logic(std::string_view object);

}  // namespace tenure::cpu
