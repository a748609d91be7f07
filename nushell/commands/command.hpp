#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "call.hpp"

namespace tenure::nushell {

/// Of an argument, an input or an output.
enum class Type : std::uint8_t {
  Any,
  Nothing,
  Switch,
  Int,
  Ints,
  Number,
  String,
  Strings,
  Path,
  Record,
  Table,
  Tensor
};

struct Parameter {
  std::string_view name;
  Type type;
  std::string_view help;
  /// A flag's short form.
  char letter = 0;
};

/// The tests run every one.
struct Example {
  std::string_view description;
  std::string_view source;
  /// As JSON. It is left out where it depends on the machine.
  std::string_view result = {};
};

struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view details = {};
  Type input = Type::Tensor;
  /// Not Tensor, even for one: Nushell's parser would then refuse `| get shape`.
  Type output = Type::Any;
  std::vector<Parameter> required = {};
  std::vector<Parameter> optional = {};
  std::optional<Parameter> rest = std::nullopt;
  std::vector<Parameter> named = {};
  std::vector<Example> examples;
  void (*run)(const Call& call);
};

const std::vector<Command>& all_commands();
const Command& find_command(std::string_view name);

// One family a file.
std::vector<Command> arithmetic_commands();
std::vector<Command> conversion_commands();
std::vector<Command> file_commands();
std::vector<Command> program_commands();
std::vector<Command> reading_commands();
std::vector<Command> shape_commands();
std::vector<Command> status_commands();

}  // namespace tenure::nushell
