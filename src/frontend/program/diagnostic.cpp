#include "frontend/program/diagnostic.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "tenure/detail/text.hpp"

namespace tenure::program {
namespace {

/// Program text as one printable line.
std::string printable(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), '\t', ' ');
  return escaped(spaced);
}

std::size_t column_count(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::count_if(text.begin(), text.end(), is_utf8_continuation));
}

}  // namespace

ProgramError with_source_line(const ProgramError& error, std::string_view text) {
  constexpr std::size_t context_bytes = 60;
  const std::size_t place = std::min(error.offset_bytes(), text.size());
  const std::size_t line_start = text.substr(0, place).find_last_of('\n') + 1;
  const std::size_t line_end = std::min(text.find_first_of("\r\n", place), text.size());

  const std::size_t shown_start = place - std::min(place - line_start, context_bytes);
  const std::size_t shown_end = std::min(line_end, place + context_bytes);
  const std::string before =
      (shown_start > line_start ? "..." : "") + printable(text.substr(shown_start, place - shown_start));
  const std::string_view rest = text.substr(place, shown_end - place);
  const std::size_t caret_count = std::max<std::size_t>(1, column_count(printable(rest.substr(0, error.size_bytes()))));

  const bool has_several_lines = text.find('\n') != std::string_view::npos;
  const auto line_number = 1 + std::count(text.begin(), text.begin() + place, '\n');
  const std::string message =
      formatted("{}{}\n  {}{}{}\n  {}{}", has_several_lines ? formatted("line {}: ", line_number) : "", error.what(),
                before, printable(rest), shown_end < line_end ? "..." : "", std::string(column_count(before), ' '),
                std::string(caret_count, '^'));
  return {message, error.offset_bytes(), error.size_bytes()};
}

}  // namespace tenure::program
