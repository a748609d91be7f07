#include "frontend/functions/signature.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/suggestion.hpp"

namespace tenure::functions {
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

std::string Signature::text(std::size_t keywords_start, bool has_star_parameter,
                            std::span<const std::string> annotations) const {
  constexpr std::string_view list_of = "Sequence[";
  std::vector<std::string> entries;
  for (std::size_t position = 0; position < parameters_.size(); ++position) {
    const Parameter& parameter = parameters_[position];
    if (position == keywords_start && !has_star_parameter) entries.emplace_back("*");
    const bool gathers = has_star_parameter && position + 1 == keywords_start;
    const bool has_default = parameter.fallback && !gathers;
    std::string entry = formatted("{}{}", gathers ? "*" : "", parameter.names[0]);
    if (annotations.empty()) {
      if (has_default) entry += parameter.fallback_text;
    } else {
      std::string type = annotations[position];
      if (gathers && type.starts_with(list_of)) type = type.substr(list_of.size(), type.size() - list_of.size() - 1);
      if (parameter.is_none_by_default() && !type.ends_with("None")) type += " | None";
      entry +=
          formatted(": {}{}{}", type, has_default ? " = " : "", has_default ? parameter.fallback_text.substr(1) : "");
    }
    entries.push_back(std::move(entry));
    if (position + 1 == positional_only_count_) entries.emplace_back("/");
  }
  return joined(entries);
}

std::string Signature::standard_text(std::span<const std::string> annotations) const {
  return text(standard_positional_count_, gathering_ == Gathering::Always, annotations);
}

std::string Signature::numpy_text(std::span<const std::string> annotations) const {
  return text(positional_count_, gathering_ != Gathering::Never, annotations);
}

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
  fail<TypeError>("{} has no argument {}{}", function, in_quotes(keyword),
                  hint.empty() ? "; it takes " + joined(known) : hint);
}

}  // namespace tenure::functions
