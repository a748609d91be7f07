#include "frontend/program/scope.hpp"

#include "base/escape.hpp"
#include "base/suggestion.hpp"

namespace tenure::program {
namespace {

std::vector<std::string_view> member_names() {
  std::vector<std::string_view> names = attribute_names();
  for (const std::string_view name : function_names()) {
    if (find_function(name)->is_method()) names.push_back(name);
  }
  return names;
}

}  // namespace

Step::Action Scope::value_of(const Token& name, bool has_prefix) {
  if (!has_prefix && is_variable(name.text)) {
    if (!assigned_.contains(name.text)) used_inputs_.emplace(name.text);
    return step::Load{std::string(name.text)};
  }
  if (auto constant = find_constant(name.text)) return step::Push{std::move(*constant)};
  if (find_function(name.text) != nullptr) fail_at(name.span, "'{0}' is a function; call it: {0}(...)", name.text);

  std::vector<std::string_view> known;
  if (!has_prefix) {
    known.insert(known.end(), inputs_.begin(), inputs_.end());
    known.insert(known.end(), assigned_.begin(), assigned_.end());
  }
  for (const std::string_view constant : constant_names()) known.push_back(constant);
  std::string hint = suggestion(name.text, known);
  if (hint.empty() && !has_prefix) {
    hint = inputs_.empty() ? "; no input is given" : "; the inputs are " + joined(inputs_);
  }
  fail_at(name.span, "unknown name {}{}", in_quotes(name.text), hint);
}

const Function& Scope::function(const Token& name) const {
  if (const Function* found = find_function(name.text)) return *found;
  if (is_variable(name.text) || find_constant(name.text)) {
    fail_at(name.span, "{} is a value, not a function", in_quotes(name.text));
  }
  fail_at(name.span, "unknown function {}{}", in_quotes(name.text), suggestion(name.text, function_names()));
}

const Function& Scope::method(const Token& name) {
  const Function* found = find_function(name.text);
  if (found != nullptr && found->is_method()) return *found;
  if (found != nullptr) fail_at(name.span, "'{0}' is not a method; call it as {0}(...)", name.text);
  if (is_attribute(name.text)) fail_at(name.span, "'{}' is not a method; leave out the ()", name.text);
  fail_at(name.span, "unknown method {}{}", in_quotes(name.text), suggestion(name.text, member_names()));
}

void Scope::check_attribute(const Token& name) {
  if (is_attribute(name.text)) return;
  const Function* function = find_function(name.text);
  if (function != nullptr && function->is_method()) fail_at(name.span, "'{0}' is a method; call it: .{0}()", name.text);
  fail_at(name.span, "unknown attribute {}{}", in_quotes(name.text), suggestion(name.text, member_names()));
}

void Scope::check_keyword(const Function& function, const Token& keyword) {
  try {
    function.entry.signature.position_of(function.name(), keyword.text);
  } catch (const TypeError& error) {
    fail_at(keyword.span, "{}", error.what());
  }
}

}  // namespace tenure::program
