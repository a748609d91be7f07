#pragma once

#include <cstdint>

// Attributes that promise something about an instruction's operands. An emitter may use them, or ignore them.

namespace tenure::ir {

/// Of a floating Op::Div: both operands and the quotient lie between 2^-100 and 2^100 in size, or an operand is NaN,
/// or +0 is divided by a positive number. Any other zero or infinity gives NaN or a zero of either sign.
inline constexpr std::uint64_t division_in_range = 1;

}  // namespace tenure::ir
