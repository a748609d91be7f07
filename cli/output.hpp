#pragma once

#include <string_view>

namespace tenure::cli {

/// Makes a closed pipe, a file size limit and a closed standard stream into failed writes, which can be reported.
void prepare_streams();

/// Writes to stdout. Throws FileError if that fails.
void print(std::string_view text);
/// Writes to stderr, and ends the line if `text` does not.
void print_note(std::string_view text);

}  // namespace tenure::cli
