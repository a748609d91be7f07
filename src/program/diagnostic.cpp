#include "program/diagnostic.hpp"

#include <algorithm>
#include <cctype>

#include "io/escape.hpp"

namespace tenure::program {
namespace {

/// Program text as one printable line.
std::string printable(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), '\t', ' ');
  return io::escaped(spaced);
}

std::size_t column_count(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::count_if(text.begin(), text.end(), io::is_utf8_continuation));
}

/// The insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. Case is ignored.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i])) == std::tolower(static_cast<unsigned char>(b[j]));
  };
  std::vector distance(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = distance[i][j];
      if (i == 0 || j == 0) {
        best = i + j;
        continue;
      }
      best = std::min(distance[i - 1][j], distance[i][j - 1]) + 1;
      best = std::min(best, distance[i - 1][j - 1] + (same(i - 1, j - 1) ? 0 : 1));
      if (i > 1 && j > 1 && same(i - 1, j - 2) && same(i - 2, j - 1)) best = std::min(best, distance[i - 2][j - 2] + 1);
    }
  }
  return distance[a.size()][b.size()];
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

std::string suggestion(std::string_view name, const std::vector<std::string_view>& known) {
  // The comparison is quadratic, and nobody misspells a longer name.
  constexpr std::size_t max_compared_bytes = 64;
  if (name.size() > max_compared_bytes) return "";

  std::string_view best;
  std::size_t best_distance = (name.size() + 1) / 3 + 1;
  for (const std::string_view candidate : known) {
    if (candidate.size() > max_compared_bytes) continue;
    const std::size_t distance = edit_distance(name, candidate);
    if (distance >= best_distance) continue;
    best = candidate;
    best_distance = distance;
  }
  return best.empty() ? "" : formatted("; did you mean '{}'?", best);
}

}  // namespace tenure::program
