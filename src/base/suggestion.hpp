#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenure {

/// "; did you mean 'sum'?" if one of `known` is close to `name`, else nothing. The first of equals wins.
std::string suggestion(std::string_view name, const std::vector<std::string_view>& known);
/// The same for a key of a file, which is often long and may be a third wrong.
std::string key_suggestion(std::string_view key, const std::vector<std::string>& known);

}  // namespace tenure
