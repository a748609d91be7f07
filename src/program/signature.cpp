#include "program/signature.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tenure::program {
namespace {

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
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
  bool is_positional = true;
  for (std::string_view entry : split(text, ", ")) {
    if (entry == "*") {
      is_positional = false;
      continue;
    }
    if (remove_suffix(entry, "...")) last_positional_gathers_ = true;
    const bool is_optional = remove_suffix(entry, "?");
    parameters_.push_back({split(entry, "|"), is_optional});
    if (is_positional) ++positional_count_;
  }
}

std::optional<std::size_t> Signature::find(std::string_view name) const {
  for (std::size_t position = 0; position < parameters_.size(); ++position) {
    const auto& known = parameters_[position].names;
    if (std::find(known.begin(), known.end(), name) != known.end()) return position;
  }
  return std::nullopt;
}

std::vector<std::string_view> Signature::names() const {
  std::vector<std::string_view> all;
  for (const Parameter& parameter : parameters_) all.insert(all.end(), parameter.names.begin(), parameter.names.end());
  return all;
}

std::vector<Value> Signature::bind(std::string_view function, std::vector<Value> arguments,
                                   const std::vector<std::string>& keywords) const {
  const auto first_named = arguments.end() - std::ssize(keywords);
  std::vector<std::optional<Value>> given(arguments.begin(), first_named);
  if (given.size() > positional_count_) {
    if (!last_positional_gathers_) {
      fail<TypeError>("{} takes at most {} positional argument{}, but {} were given", function, positional_count_,
                      positional_count_ == 1 ? "" : "s", given.size());
    }
    const auto first_gathered = arguments.begin() + static_cast<std::ptrdiff_t>(positional_count_ - 1);
    given.resize(positional_count_);
    given.back() = Value{Sequence(Sequence::Kind::Tuple, {first_gathered, first_named})};
  }
  given.resize(parameters_.size());

  auto named = first_named;
  for (const std::string& keyword : keywords) {
    std::optional<Value>& slot = given[find(keyword).value()];
    if (slot) fail<TypeError>("{}: argument '{}' is given twice", function, keyword);
    slot = *named++;
  }

  std::vector<Value> bound;
  for (std::size_t position = 0; position < parameters_.size(); ++position) {
    if (!given[position] && !parameters_[position].is_optional) {
      fail<TypeError>("{}: argument '{}' is missing", function, parameters_[position].names[0]);
    }
    bound.push_back(given[position].value_or(Value{}));
  }
  return bound;
}

}  // namespace tenure::program
