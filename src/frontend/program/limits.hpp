#pragma once

#include <cstddef>

// What bounds the time, memory and stack that a program's text can cost. docs/program.md states each of them.

namespace tenure::program {

inline constexpr std::size_t max_program_bytes = 65536;
/// Strings only name dtypes, devices, modes and results.
inline constexpr std::size_t max_string_bytes = 256;
/// Of brackets and right-nested operators in the text. Lists in lists have the same limit at run time.
inline constexpr int max_nesting = 100;
/// Over one run, with a list counted again at each use, so that `a = [a, a]` cannot double the work line by line.
inline constexpr std::size_t max_list_entries = std::size_t{1} << 20;

}  // namespace tenure::program
