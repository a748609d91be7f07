#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "frontend/program/token_cursor.hpp"

namespace tenure::program {

/// The names that stand for NumPy's namespace or for something in it. A path is a name in the function table, such as
/// "linalg.norm", or a module: "linalg", or "" for the whole namespace.
class Imports {
 public:
  /// `np`, `numpy`, `tn`, `tenure` and the modules need no import.
  Imports();

  static bool is_module(std::string_view path);
  static std::string member_path(std::string_view module, std::string_view name);

  /// Takes an `import` or a `from ... import` statement, if the cursor is at one.
  bool accept_statement(TokenCursor& tokens);
  std::optional<std::string> path_of(std::string_view name) const;

 private:
  void read_module(TokenCursor& tokens);
  void read_members(TokenCursor& tokens);

  std::map<std::string, std::string, std::less<>> paths_;
};

}  // namespace tenure::program
