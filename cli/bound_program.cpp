#include "bound_program.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "tenure/detail/text.hpp"

namespace tenure::cli {
namespace {

std::string read_program(const std::string& path) {
  const auto fail = [&](const std::string& cause) {
    return FileError("cannot read the program '" + path + "': " + cause);
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"),
                                                               std::fclose);
  std::FILE* const file = path == "-" ? stdin : opened.get();
  if (file == nullptr) throw fail(std::generic_category().message(errno));
  // Far more than a program may have. It keeps a tensor file that is named by mistake from being read whole.
  constexpr std::size_t max_read_bytes = 1 << 20;
  std::string text(max_read_bytes, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  if (std::ferror(file) != 0) throw fail(std::generic_category().message(errno));
  if (text.size() == max_read_bytes) throw fail("it is too long to be one");
  return text;
}

/// A file or a store that is called "2" stays one.
std::optional<Scalar> number_in(const Input& input) {
  std::error_code ignored;
  return std::filesystem::exists(input.argument, ignored) ? std::nullopt : parse_number(input.argument);
}

}  // namespace

BoundProgram bind_program(const EvalCommand& command) {
  std::vector<std::string> names;
  std::vector<Input> files;
  std::map<std::string, Scalar> numbers;
  for (const std::string& argument : command.inputs) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos || equals + 1 == argument.size()) {
      throw ValueError(
          "expected an input as NAME=FILE or NAME=NUMBER, found '" + argument + "'; " +
          (command.program_file ? "with -f there is no PROGRAM argument" : "a PROGRAM with spaces needs quotes"));
    }
    const Input input{argument.substr(0, equals), argument.substr(equals + 1)};
    names.push_back(input.name);
    if (const std::optional<Scalar> number = number_in(input)) {
      numbers.emplace(input.name, *number);
    } else {
      files.push_back(input);
    }
  }
  return {Program(command.program_file ? read_program(*command.program_file) : command.program, names), files, numbers};
}

}  // namespace tenure::cli
