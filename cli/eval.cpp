#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "commands.hpp"
#include "json.hpp"
#include "output.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/io.hpp"
#include "tenure/program.hpp"

namespace tenure::cli {
namespace {

struct Input {
  std::string name;
  std::string path;
};

std::vector<Input> parse_inputs(const std::vector<std::string>& arguments) {
  std::vector<Input> inputs;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos || equals + 1 == argument.size()) {
      throw ValueError("expected an input as NAME=FILE, found '" + argument + "'; a PROGRAM with spaces needs quotes");
    }
    inputs.push_back({argument.substr(0, equals), argument.substr(equals + 1)});
  }
  return inputs;
}

Program parse_program(const std::string& text, const std::vector<Input>& inputs) {
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const Input& input : inputs) names.push_back(input.name);
  return Program(text, names);
}

void check_output(const std::string& path, bool force) {
  // First what `--force` would not cure.
  check_save(path);
  struct stat status {};
  if (!force && ::lstat(path.c_str(), &status) == 0) {
    throw FileError("cannot save '" + path + "': the file already exists; --force replaces it");
  }
}

Program::Inputs load_inputs(const Program& program, const std::vector<Input>& inputs,
                            const std::optional<Device>& device) {
  // A mistyped path is reported before the other files have cost any time, and even if the program does not use it.
  for (const Input& input : inputs) {
    struct stat status {};
    if (::stat(input.path.c_str(), &status) == 0) continue;
    const std::string cause = std::generic_category().message(errno);
    throw FileError("cannot load '" + input.path + "': " + cause);
  }
  Program::Inputs tensors;
  for (const Input& input : inputs) {
    if (program.uses(input.name)) tensors.emplace(input.name, load(input.path, {.device = device}));
  }
  return tensors;
}

void print_plan(const std::vector<Tensor>& tensors) {
  // A long program, or one that reads a value, launches work on its way.
  if (const std::int64_t earlier = stats().launches; earlier > 0) {
    print_note("launches while the program ran, not listed here: " + std::to_string(earlier));
  }
  print_note(tensors.empty() ? "no kernels: the result is computed on the host" : explain(tensors));
}

std::string to_text(const Stats& counters) {
  std::string text;
  for (const auto& [name, count] : counters.items()) text += std::string(name) + ": " + std::to_string(count) + '\n';
  return text;
}

}  // namespace

void run(const EvalCommand& command) {
  // Whatever can be refused without a device or a file's content is refused first.
  const std::vector<Input> inputs = parse_inputs(command.inputs);
  const Program program = parse_program(command.program, inputs);
  // With no device named, the default one starts only when a tensor needs it.
  const std::optional<Device> device = command.device == "auto" ? std::nullopt : std::optional(Device(command.device));
  if (command.output) check_output(*command.output, command.force);

  // The inputs are moved into the program, so that their buffers can be reused for the result.
  Program::Inputs tensors = load_inputs(program, inputs, device);
  if (command.output) {
    const Tensor result = program.run_to_tensor(std::move(tensors), {.device = device});
    if (command.explain) print_plan({result});
    save(*command.output, result, {.overwrite = command.force});
  } else {
    const ProgramValue result = program.run(std::move(tensors), {.device = device});
    if (command.explain) print_plan(result.tensors());
    command.json ? print_json(result) : print(to_string(result) + '\n');
  }
  if (command.stats) print_note(command.json ? to_json(stats()) : to_text(stats()));
}

}  // namespace tenure::cli
