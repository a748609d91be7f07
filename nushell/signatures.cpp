#include "signatures.hpp"

#include <nlohmann/json.hpp>

#include "commands/command.hpp"

namespace tenure::nushell {
namespace {

using Json = nlohmann::ordered_json;

/// As the type of an input or an output.
Json to_type(Type type) {
  switch (type) {
    case Type::Nothing: return "Nothing";
    case Type::Tensor: return {{"Custom", tensor_type_name}};
    case Type::Record: return {{"Record", Json::array()}};
    case Type::Table: return {{"Table", Json::array()}};
    default: return "Any";
  }
}

/// As the syntax of an argument, which cannot name a custom type.
Json to_syntax(Type type) {
  switch (type) {
    case Type::Switch: return nullptr;
    case Type::Int: return "Int";
    case Type::Ints: return {{"List", "Int"}};
    case Type::Number: return "Number";
    case Type::String: return "String";
    case Type::Strings: return {{"List", "String"}};
    case Type::Path: return "Filepath";
    case Type::Record: return {{"Record", Json::array()}};
    default: return "Any";
  }
}

Json to_value(const Json& plain) {
  const Json span = {{"start", 0}, {"end", 0}};
  const auto value = [&](const char* type, const char* key, const Json& content) {
    return Json{{type, {{key, content}, {"span", span}}}};
  };
  if (plain.is_number()) return value(plain.is_number_float() ? "Float" : "Int", "val", plain);
  if (plain.is_string()) return value("String", "val", plain);
  Json items = plain;
  for (Json& item : items) item = to_value(item);
  return plain.is_array() ? value("List", "vals", items) : value("Record", "val", items);
}

Json to_positional(const Parameter& parameter) {
  return {{"name", parameter.name}, {"desc", parameter.help}, {"shape", to_syntax(parameter.type)}};
}

Json to_flag(const Parameter& parameter) {
  return {{"long", parameter.name},
          {"short", parameter.letter != 0 ? Json(std::string(1, parameter.letter)) : Json()},
          {"arg", to_syntax(parameter.type)},
          {"required", false},
          {"desc", parameter.help}};
}

Json to_example(const Example& example) {
  return {{"example", example.source},
          {"description", example.description},
          {"result", example.result.empty() ? Json() : to_value(Json::parse(example.result))}};
}

template <class Item>
Json to_array(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json to_signature(const Command& command) {
  std::vector<Parameter> named = command.named;
  named.insert(named.begin(), {"help", Type::Switch, "Display the help message for this command", 'h'});
  return {{"name", command.name},
          {"description", command.summary},
          {"extra_description", command.details},
          {"search_terms", Json::array({"tensor", "matrix", "gpu"})},
          {"required_positional", to_array(command.required, to_positional)},
          {"optional_positional", to_array(command.optional, to_positional)},
          {"rest_positional", command.rest ? to_positional(*command.rest) : Json()},
          {"named", to_array(named, to_flag)},
          {"input_output_types", Json::array({Json::array({to_type(command.input), to_type(command.output)})})},
          {"allow_variants_without_examples", true},
          {"is_filter", false},
          {"creates_scope", false},
          {"allows_unknown_args", false},
          {"category", {{"Custom", "tenure"}}}};
}

}  // namespace

std::string encoded_signatures() {
  Json signatures = Json::array();
  for (const Command& command : all_commands())
    signatures.push_back({{"sig", to_signature(command)}, {"examples", to_array(command.examples, to_example)}});
  std::string encoded;
  Json::to_msgpack(signatures, encoded);
  return encoded;
}

}  // namespace tenure::nushell
