#pragma once

#include <string>
#include <string_view>

namespace tenure::cli {

/// Makes a closed standard stream into failed writes, which can be reported.
void prepare_streams();

/// Writes to stdout. Throws FileError if that fails.
void print(std::string_view text);
/// Writes to stderr, and ends the line if `text` does not.
void print_note(std::string_view text);
void print_error(const std::string& message);

/// The text as one argument in a shell.
std::string shell_word(const std::string& text);

/// "1 tensor", "2 tensors".
std::string count_of_tensors(std::size_t count);

}  // namespace tenure::cli
