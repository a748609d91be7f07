#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "base/error.hpp"

namespace tenure {

/// The variable's value, unless it is unset or empty.
inline std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

/// Whether the variable is set, to anything but "0".
inline bool environment_flag(const char* name) { return environment_variable(name).value_or("0") != "0"; }

/// A variable that is "0" or "1". Throws ValueError for anything else.
inline bool environment_switch(const char* name, bool by_default) {
  const std::optional<std::string> text = environment_variable(name);
  if (text && text != "0" && text != "1") fail<ValueError>("{} must be 0 or 1, not '{}'", name, *text);
  return text ? text == "1" : by_default;
}

}  // namespace tenure
