#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "program/value.hpp"

// The constants and attributes that a program can name.

namespace tenure::program {

/// `pi`, `None`, `float32` and the like.
std::optional<Value> find_constant(std::string_view name);
std::vector<std::string_view> constant_names();

struct Attribute {
  std::string_view name;
  Value (*read)(const Tensor&);
};

/// Null if there is none.
const Attribute* find_attribute(std::string_view name);
std::vector<std::string_view> attribute_names();

}  // namespace tenure::program
