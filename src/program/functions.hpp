#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "program/arguments.hpp"
#include "program/signature.hpp"

namespace tenure::program {

/// A function that a program can call.
struct Function {
  /// Its name, then any other spellings, split by `|`.
  std::string_view names;
  /// If the first parameter is `x`, the function is a method too.
  Signature signature;
  Value (*apply)(const Arguments&);

  std::string_view name() const { return names.substr(0, names.find('|')); }
  bool is_method() const { return signature.find("x") == 0; }
  /// `keywords` name the last of `arguments`. `device` is where the program creates its tensors.
  Value call(std::vector<Value> arguments, const std::vector<std::string>& keywords,
             const std::optional<Device>& device) const;
};

/// Null if there is none.
const Function* find_function(std::string_view name);
std::vector<std::string_view> function_names();

}  // namespace tenure::program
