#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenure::functions {

/// "; did you mean 'sum'?" if one of `known` is close to `name`, else nothing. The first of equals wins.
std::string suggestion(std::string_view name, const std::vector<std::string_view>& known);

}  // namespace tenure::functions
