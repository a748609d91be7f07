#pragma once

#include <concepts>
#include <span>
#include <string>
#include <vector>

// Floating numbers as NumPy writes them with its default print options. Defined for `float` and `double`.

namespace tenure::io {

/// A number by itself, with the fewest digits that identify it: "0.1", "3.0", "1e-05".
template <std::floating_point T>
std::string format_float(T value);

/// The elements of one array: all in one notation, of one width, and with their points aligned.
template <std::floating_point T>
std::vector<std::string> format_floats(std::span<const T> values);

/// Right-aligns the words.
void pad_to_one_width(std::vector<std::string>& words);

}  // namespace tenure::io
