#pragma once

#include <cstddef>
#include <string_view>

// Explains a character that a program cannot hold. Most come from pasting: web pages and word processors put curly
// quotes, dashes and invisible spaces in the place of what was typed.

namespace tenure::program {

/// Throws a ProgramError at that character, with its code point and what to write instead.
[[noreturn]] void reject_character(std::string_view text, std::size_t offset_bytes);

}  // namespace tenure::program
