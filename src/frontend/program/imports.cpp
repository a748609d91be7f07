#include "frontend/program/imports.hpp"

#include <array>

#include "base/suggestion.hpp"
#include "frontend/program/functions.hpp"
#include "frontend/program/names.hpp"

namespace tenure::program {
namespace {

constexpr std::array modules = std::to_array<std::string_view>({"fft", "linalg", "mle", "random"});

bool accept_word(TokenCursor& tokens, std::string_view word) {
  if (tokens.peek().kind != TokenKind::Name || tokens.peek().text != word) return false;
  tokens.take();
  return true;
}

/// Takes a module's dotted name, and gives its path.
std::string read_module_path(TokenCursor& tokens) {
  const Token& package = tokens.expect_name();
  if (package.text != "numpy" && package.text != "tenure")
    fail_at(package.span, "{} cannot be imported; a program has only numpy and tenure", in_quotes(package.text));
  std::string path;
  while (tokens.accept(".")) {
    const Token& name = tokens.expect_name();
    if (path.empty() && name.text == "numpy") continue;
    path = Imports::member_path(path, name.text);
    if (!Imports::is_module(path))
      fail_at(name.span, "unknown module {}{}", in_quotes(path), suggestion(path, {modules.begin(), modules.end()}));
  }
  return path;
}

}  // namespace

Imports::Imports() : paths_{{"np", ""}, {"numpy", ""}, {"tn", ""}, {"tenure", ""}} {
  for (const std::string_view module : modules) paths_.emplace(module, module);
}

bool Imports::is_module(std::string_view path) { return path.empty() || std::ranges::count(modules, path) > 0; }

std::string Imports::member_path(std::string_view module, std::string_view name) {
  return module.empty() ? std::string(name) : formatted("{}.{}", module, name);
}

bool Imports::accept_statement(TokenCursor& tokens) {
  if (tokens.accept("import")) {
    do {
      read_module(tokens);
    } while (tokens.accept(","));
  } else if (tokens.peek(1).kind == TokenKind::Name && accept_word(tokens, "from")) {
    read_members(tokens);
  } else {
    return false;
  }
  if (!ends_statement(tokens.peek())) tokens.reject_token("the end of the import");
  return true;
}

std::optional<std::string> Imports::path_of(std::string_view name) const {
  const auto found = paths_.find(name);
  return found == paths_.end() ? std::nullopt : std::optional(found->second);
}

void Imports::read_module(TokenCursor& tokens) {
  const std::string path = read_module_path(tokens);
  if (accept_word(tokens, "as")) paths_[std::string(tokens.expect_name().text)] = path;
}

void Imports::read_members(TokenCursor& tokens) {
  const std::string module = read_module_path(tokens);
  tokens.expect("import");
  if (tokens.accept("*")) {
    const std::string prefix = member_path(module, "");
    for (const std::string_view path : function_names()) {
      if (path.starts_with(prefix)) paths_[std::string(path.substr(prefix.size()))] = path;
    }
    return;
  }
  const bool is_bracketed = tokens.accept("(");
  do {
    const Token& name = tokens.expect_name();
    const std::string path = member_path(module, name.text);
    if (!is_module(path) && find_function(path) == nullptr && !find_constant(path))
      fail_at(name.span, "unknown name {}{}", in_quotes(path), suggestion(path, function_names()));
    paths_[std::string(accept_word(tokens, "as") ? tokens.expect_name().text : name.text)] = path;
  } while (tokens.accept(",") && !tokens.at(")"));
  if (is_bracketed) tokens.expect(")");
}

}  // namespace tenure::program
