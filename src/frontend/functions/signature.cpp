#include "frontend/functions/signature.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "frontend/functions/suggestion.hpp"

namespace tenure::table {
namespace {

Value parse_default(std::string_view text) {
  if (text == "None") return {};
  if (text == "True" || text == "False") return {Number(text == "True")};
  if (text.starts_with('\'')) return {std::string(text.substr(1, text.size() - 2))};
  double number = 0;
  ensure(std::from_chars(text.begin(), text.end(), number).ptr == text.end(), "a default is a literal");
  const bool is_whole = text.find_first_of(".e") == std::string_view::npos;
  return is_whole ? integer_to_value(static_cast<std::int64_t>(number)) : Value{Number(number)};
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + separator.size();
  }
  return parts;
}

Signature::Signature(const char* text) {
  std::optional<std::size_t> star;
  std::optional<std::size_t> semicolon;
  for (std::string_view entry : split(text, " ")) {
    const char ending = entry.back();
    if (ending == ',' || ending == ';') entry.remove_suffix(1);
    if (entry != "*" && entry != "/") add_parameter(entry);
    if (entry == "/") positional_only_count_ = parameters_.size();
    if (entry.starts_with('*')) star = parameters_.size();
    if (ending == ';') semicolon = parameters_.size();
  }
  standard_positional_count_ = star.value_or(parameters_.size());
  positional_count_ = semicolon.value_or(standard_positional_count_);
  ensure(parameters_.size() <= max_parameters, "a function has few parameters");
}

void Signature::add_parameter(std::string_view entry) {
  std::string_view names = entry.substr(0, entry.find('='));
  const std::string_view default_text = entry.substr(names.size());
  if (names.ends_with("...")) {
    names.remove_suffix(3);
    gathering_ = Gathering::IfSeveral;
  }
  if (names.starts_with('*')) {
    names.remove_prefix(1);
    gathering_ = Gathering::Always;
  }
  parameters_.push_back({split(names, "|"), std::nullopt, default_text});
  if (!default_text.empty()) parameters_.back().fallback = parse_default(default_text.substr(1));
}

std::string Signature::text(std::size_t keywords_start, bool has_star_parameter) const {
  std::vector<std::string> entries;
  for (std::size_t position = 0; position < parameters_.size(); ++position) {
    const Parameter& parameter = parameters_[position];
    if (position == keywords_start && !has_star_parameter) entries.emplace_back("*");
    entries.push_back(has_star_parameter && position + 1 == keywords_start
                          ? formatted("*{}", parameter.names[0])
                          : formatted("{}{}", parameter.names[0], parameter.fallback_text));
    if (position + 1 == positional_only_count_) entries.emplace_back("/");
  }
  return joined(entries);
}

std::string Signature::standard_text() const {
  return text(standard_positional_count_, gathering_ == Gathering::Always);
}

std::string Signature::numpy_text() const { return text(positional_count_, gathering_ != Gathering::Never); }

std::optional<std::size_t> Signature::find(std::string_view name) const {
  for (std::size_t position = 0; position < parameters_.size(); ++position) {
    for (const std::string_view known : parameters_[position].names) {
      if (known == name) return position;
    }
  }
  return std::nullopt;
}

std::size_t Signature::position_of(std::string_view function, std::string_view keyword) const {
  if (const auto position = find(keyword)) return *position;
  std::vector<std::string_view> known;
  known.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) known.push_back(parameter.names[0]);
  const std::string hint = suggestion(keyword, known);
  fail<TypeError>("{} has no argument {}{}", function, io::in_quotes(keyword),
                  hint.empty() ? "; it takes " + joined(known) : hint);
}

}  // namespace tenure::table
