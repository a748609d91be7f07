#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/program/code.hpp"
#include "frontend/program/lexer.hpp"

namespace tenure::program {

/// What each name means at the place that the parser has reached. Assignments are never conditional, so every name is
/// resolved before the program runs. A lookup that fails throws, with a suggestion.
class Scope {
 public:
  explicit Scope(const std::vector<std::string>& input_names) : inputs_(input_names.begin(), input_names.end()) {}

  bool is_variable(std::string_view name) const { return assigned_.contains(name) || inputs_.contains(name); }
  void assign(std::string_view name) { assigned_.emplace(name); }
  const std::set<std::string, std::less<>>& used_inputs() const { return used_inputs_; }

  /// The step that gives the value of a variable, or else of a constant. After `np.` only constants count.
  Step::Action value_of(const Token& name, bool has_prefix);
  /// Variables do not hide functions: `max = max(x); max(y)` works.
  const Function& function(const Token& name) const;
  static const Function& method(const Token& name);
  static void check_attribute(const Token& name);
  static void check_keyword(const Function& function, const Token& keyword);

 private:
  std::set<std::string, std::less<>> inputs_;
  std::set<std::string, std::less<>> assigned_;
  std::set<std::string, std::less<>> used_inputs_;
};

}  // namespace tenure::program
