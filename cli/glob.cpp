#include "glob.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "tenure/error.hpp"

namespace tenure::cli {
namespace {

/// Each is `*`, or a pattern of one byte.
std::vector<std::string> tokens_of(const std::string& glob) {
  std::vector<std::string> tokens;
  for (std::size_t start = 0; start < glob.size(); start += tokens.back().size()) {
    // The first character of a set may be its closing bracket.
    const std::size_t set_end =
        glob[start] == '[' ? glob.find(']', start + (glob[start + 1] == '!' ? 3 : 2)) : std::string::npos;
    tokens.push_back(glob.substr(start, set_end == std::string::npos ? 1 : set_end + 1 - start));
  }
  return tokens;
}

bool matches_any(const std::vector<std::string>& globs, const std::string& name) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return match_glob(glob, name).has_value(); });
}

}  // namespace

std::optional<std::vector<std::string>> match_glob(const std::string& glob, const std::string& name) {
  const std::vector<std::string> tokens = tokens_of(glob);
  // Where each token starts in the name. After a mismatch, the latest `*` takes one more byte.
  std::vector<std::size_t> starts = {0};
  while (starts.size() <= tokens.size() || starts.back() < name.size()) {
    const std::string* token = starts.size() <= tokens.size() ? &tokens[starts.size() - 1] : nullptr;
    const std::size_t next = starts.back();
    if (token != nullptr &&
        (*token == "*" ||
         (next < name.size() && (*token == name.substr(next, 1) ||
                                 ::fnmatch(token->c_str(), name.substr(next, 1).c_str(), FNM_NOESCAPE) == 0)))) {
      starts.push_back(next + (*token == "*" ? 0 : 1));
      continue;
    }
    while (starts.size() > 1 && tokens[starts.size() - 2] != "*") starts.pop_back();
    if (starts.size() == 1 || ++starts.back() > name.size()) return std::nullopt;
  }
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == "*" || tokens[i] == "?" || tokens[i].size() > 1)
      parts.push_back(name.substr(starts[i], starts[i + 1] - starts[i]));
  }
  return parts;
}

std::string filled_in(const std::string& text, const std::vector<std::string>& parts) {
  if (std::ranges::count(text, '*') > std::ssize(parts))
    throw ValueError("'" + text + "' has more of '*' than the pattern of --each has wildcards");
  std::string filled;
  auto next = parts.begin();
  for (const char letter : text) filled += letter == '*' ? *next++ : std::string(1, letter);
  return filled;
}

std::string glob_for(const std::string& name) {
  std::string glob;
  for (const char letter : name)
    glob += letter == '*' || letter == '?' || letter == '[' ? std::string{'[', letter, ']'} : std::string(1, letter);
  return glob;
}

void check_all_match(const std::string& option, const std::vector<std::string>& globs,
                     const std::vector<std::string>& names) {
  const auto is_idle = [&](const std::string& glob) {
    return std::ranges::none_of(names, [&](const std::string& name) { return match_glob(glob, name).has_value(); });
  };
  if (const auto idle = std::ranges::find_if(globs, is_idle); idle != globs.end())
    throw ValueError(option + ": no member matches '" + *idle + "'" +
                     (names.empty() ? "" : "; the first is '" + names[0] + "'"));
}

std::vector<std::string> selected(std::vector<std::string> names, const Selection& selection) {
  check_all_match("--only", selection.only, names);
  const std::size_t removed = std::erase_if(names, [&](const std::string& name) {
    return (!selection.only.empty() && !matches_any(selection.only, name)) || matches_any(selection.skip, name);
  });
  if (removed > 0 && names.empty()) throw ValueError("--skip leaves no member");
  return names;
}

}  // namespace tenure::cli
