#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "program/value.hpp"

namespace tenure::program {

/// A function's parameters, from a text such as "x, axis?, *, correction|ddof?". `?` marks one that may be left out,
/// `|` another name, and `*` the start of those that only a keyword can give. A parameter ending in `...` gathers
/// several positional arguments into a tuple, so `x.reshape(2, 3)` is `x.reshape((2, 3))`.
class Signature {
 public:
  Signature(const char* text);

  /// The position of the parameter that has this name.
  std::optional<std::size_t> find(std::string_view name) const;
  std::vector<std::string_view> names() const;

  /// One value for each parameter, None where it was left out. `keywords` name the last of `arguments`, and are names
  /// of parameters. Throws TypeError for an argument that is missing, surplus or given twice.
  std::vector<Value> bind(std::string_view function, std::vector<Value> arguments,
                          const std::vector<std::string>& keywords) const;

 private:
  struct Parameter {
    std::vector<std::string_view> names;
    bool is_optional = false;
  };

  std::vector<Parameter> parameters_;
  std::size_t positional_count_ = 0;
  bool last_positional_gathers_ = false;
};

/// The parts of `text` between separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

}  // namespace tenure::program
