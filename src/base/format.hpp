#pragma once

#include <fmt/core.h>

#include <string>

// String formatting for messages.

namespace tenure {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// `fmt::format`, with fmt's implementation compiled once, so that the library links no libfmt and builds quickly.
template <class... Args>
std::string formatted(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

/// The parts, with `separator` between them.
template <class Range>
std::string joined(const Range& parts, std::string_view separator = ", ") {
  std::string text;
  std::string_view next_separator;
  for (const auto& part : parts) {
    text += formatted("{}{}", next_separator, part);
    next_separator = separator;
  }
  return text;
}

/// A size for people: "512 B", "1.5 MiB".
std::string format_bytes(double size_bytes);

}  // namespace tenure
