#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "tenure/program.hpp"

// Errors that point at a place in a program's text.

namespace tenure::program {

/// A piece of the program's text.
struct Span {
  std::size_t offset_bytes = 0;
  std::size_t size_bytes = 0;
};

/// Throws a ProgramError with the cause alone. `Program` adds the line, through `with_source_line`.
template <class... Args>
[[noreturn]] void fail_at(Span span, fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw ProgramError(formatted(pattern, std::forward<Args>(arguments)...), span.offset_bytes, span.size_bytes);
}

/// The same error, followed by its line of `text` and a line of carets.
ProgramError with_source_line(const ProgramError& error, std::string_view text);

}  // namespace tenure::program
