#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"

// Patterns for the names of members: `*` is any text, dots and slashes too, `?` one character, and `[qv]` one of those.

namespace tenure::cli {

/// What each wildcard has matched, if the whole name matches.
std::optional<std::vector<std::string>> match_glob(const std::string& glob, const std::string& name);

/// `text` with each `*` replaced by the next of `parts`. Throws ValueError if there are too few.
std::string filled_in(const std::string& text, const std::vector<std::string>& parts);

/// The pattern that matches just this name.
std::string glob_for(const std::string& name);

/// Throws ValueError if a pattern matches no name, which is likely a slip. `option` is for that message.
void check_all_match(const std::string& option, const std::vector<std::string>& globs,
                     const std::vector<std::string>& names);

/// The names that are left, in their order. It makes the same check of `--only`, and that some name is left.
std::vector<std::string> selected(std::vector<std::string> names, const Selection& selection);

}  // namespace tenure::cli
