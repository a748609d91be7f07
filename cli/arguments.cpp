#include "arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "tenure/error.hpp"
#include "tenure/version.hpp"

namespace tenure::cli {
namespace {

constexpr const char* eval_footer =
    R"(PROGRAM is written as in NumPy: assignments split by ';' or new lines, then one expression.

Examples:
  tenure eval 'std(x, axis=0)' x=data.npy
  tenure eval 'e = exp(x - max(x, axis=1, keepdims=True)); e / sum(e, axis=1, keepdims=True)' x=logits.npy -o p.npy)";

/// An option whose value may be empty, and still counts as given.
CLI::Option* add_text(CLI::App& app, const std::string& name, std::optional<std::string>& value,
                      const std::string& help) {
  return app.add_option_function<std::string>(
      name, [&value](const std::string& text) { value = text; }, help);
}

CLI::App* add_eval(CLI::App& app, EvalCommand& command) {
  CLI::App* eval = app.add_subcommand("eval", "Run an array program on .npy files");
  eval->add_option("PROGRAM", command.program, "The program")->required()->type_name("");
  eval->add_option("NAME=FILE", command.inputs, "An input, and the .npy file that holds it")->type_name("");
  add_text(*eval, "-o,--output", command.output, "Save the result as a .npy file, and do not print it")
      ->type_name("FILE");
  eval->add_flag("--force", command.force, "Replace the output if it exists");
  eval->add_option("--device", command.device, "auto (the default), cpu, cuda[:N] or vulkan[:N]")->type_name("D");
  add_text(*eval, "--memory-limit", command.memory_limit, "The most device memory to hold, such as 2GiB")
      ->type_name("SIZE");
  add_text(*eval, "--trace", command.trace, "Write a Chrome trace, which Perfetto opens")->type_name("FILE");
  eval->add_flag("--explain", command.explain, "Show the choice of device and the kernels on stderr");
  eval->add_flag("--stats", command.stats, "Show the counters on stderr at the end");
  eval->add_flag("--json", command.json, "Print the whole result, and the counters, as JSON");
  eval->footer(eval_footer);
  return eval;
}

/// The position of PROGRAM among the arguments after "eval", or their end. CLI11 would take '-x' or '-ones(3)' for an
/// option, so the rule is made here: it is the first argument that is no known option, no option's value, and not
/// spelt like a long option.
std::vector<std::string>::iterator find_program(const CLI::App& eval, std::vector<std::string>& arguments) {
  for (auto argument = arguments.begin() + 1; argument != arguments.end(); ++argument) {
    if (*argument == "--") return argument + 1;
    const std::string name = argument->substr(0, argument->find('='));
    const bool is_long = name.starts_with("--") && name.find_first_not_of("-abcdefghijklmnopqrstuvwxyz") == name.npos;
    const CLI::Option* option = argument->starts_with('-') ? eval.get_option_no_throw(*argument) : nullptr;
    if (option == nullptr && !is_long) return argument;
    const bool takes_value = option != nullptr && option->get_items_expected_min() > 0;
    if (takes_value && argument + 1 != arguments.end()) ++argument;
  }
  return arguments.end();
}

}  // namespace

Command parse_command_line(std::vector<std::string> arguments) {
  CLI::App app("Tenure: fused array programs on the CPU and the GPU", "tenure");
  app.set_version_flag("--version", "tenure " + std::string(version()), "Print the version and exit");
  app.require_subcommand(0, 1);

  EvalCommand eval_command;
  const CLI::App* eval = add_eval(app, eval_command);
  DevicesCommand devices_command;
  CLI::App* devices = app.add_subcommand("devices", "List the devices, and why any cannot be used");
  devices->add_flag("--json", devices_command.json, "Print the list as JSON");
  ProfileCommand profile_command;
  CLI::App* profile = app.add_subcommand("profile", "Measure the devices, so that auto chooses well");
  add_text(*profile, "--device", profile_command.device, "Only this one")->type_name("D");
  profile->add_flag("--json", profile_command.json, "Print the figures as JSON");

  std::optional<std::string> program;
  if (!arguments.empty() && arguments[0] == "eval") {
    const auto found = find_program(*eval, arguments);
    if (found != arguments.end()) program = std::exchange(*found, "PROGRAM");
  }

  try {
    // CLI11 takes them from the back.
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return ShowText{app.help()};
  } catch (const CLI::CallForVersion& request) {
    return ShowText{std::string(request.what()) + '\n'};
  } catch (const CLI::ParseError& error) {
    throw ValueError(std::string(error.what()) + "; see 'tenure " + (eval->parsed() ? "eval " : "") + "--help'");
  }

  if (devices->parsed()) return devices_command;
  if (profile->parsed()) return profile_command;
  if (!eval->parsed()) throw ValueError("a command is needed: eval, devices or profile; see 'tenure --help'");
  if (program) eval_command.program = *program;
  return eval_command;
}

}  // namespace tenure::cli
