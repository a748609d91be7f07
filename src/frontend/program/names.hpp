#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "frontend/program/value.hpp"

// The constants and attributes that a program can name.

namespace tenure::program {

/// `pi`, `None`, `float32` and the like.
std::optional<Value> find_constant(std::string_view name);
std::vector<std::string_view> constant_names();

/// Those of a tensor, and the fields of named tuples.
std::vector<std::string_view> attribute_names();
bool is_attribute(std::string_view name);
Value read_attribute(const Value& value, std::string_view name);

}  // namespace tenure::program
