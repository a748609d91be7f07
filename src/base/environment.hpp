#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace tenure {

/// The variable's value, unless it is unset or empty.
inline std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

/// Whether the variable is set, to anything but "0".
inline bool environment_flag(const char* name) { return environment_variable(name).value_or("0") != "0"; }

}  // namespace tenure
