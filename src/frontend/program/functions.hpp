#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/functions/entry.hpp"
#include "frontend/program/value.hpp"

// Looks up and calls the functions that a program can name.

namespace tenure::program {

/// A function that a program can call: one of the table's, or one of Python's own.
struct Function {
  const functions::Entry& entry;

  std::string_view name() const { return entry.name(); }
  /// If the first parameter is `x`, the function is a method too.
  bool is_method() const { return entry.signature.find("x") == 0; }
  /// `keywords` name the last of `arguments`. `device` is where the program creates its tensors.
  Value call(const std::vector<Value>& arguments, const std::vector<std::string>& keywords,
             const std::optional<Device>& device) const;
  /// Throws the TypeError that a call with so many arguments would.
  void check_call(std::size_t argument_count, const std::vector<std::string>& keywords) const;
};

/// Null if there is none.
const Function* find_function(std::string_view name);
std::vector<std::string_view> function_names();

}  // namespace tenure::program
