#include "backends/cpu/miscompiles.hpp"

namespace tenure::cpu {

bool may_have_masked_ternary_logic(std::string_view object) {
  // An EVEX prefix of four bytes, and the opcode.
  for (std::size_t start = 0; start + 5 <= object.size(); ++start) {
    const auto byte = [&](std::size_t offset) { return static_cast<unsigned char>(object[start + offset]); };
    const bool is_ternary_logic = byte(0) == 0x62 && (byte(1) & 7) == 3 && (byte(2) & 3) == 1 && byte(4) == 0x25;
    const bool merges_under_mask = (byte(3) & 7) != 0 && (byte(3) & 0x80) == 0;
    if (is_ternary_logic && merges_under_mask) return true;
  }
  return false;
}

}  // namespace tenure::cpu
