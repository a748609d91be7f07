#include "arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "completions.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/error.hpp"
#include "tenure/version.hpp"

namespace tenure::cli {
namespace {

constexpr const char* eval_footer =
    R"(PROGRAM is written as in NumPy: assignments split by ';' or new lines, then one expression.

Examples:
  tenure eval 'std(x, axis=0)' x=data.npy
  tenure eval -f program.py x=data.npy k=2
  tenure eval 'e = exp(x - max(x, axis=1, keepdims=True)); e / sum(e, axis=1, keepdims=True)' x=logits.npy -o p.npy
  tenure eval '{"mean": mean(w, axis=0), "norm": norm(w)}' w=model.safetensors:wte.weight -o stats.npz
  tenure eval 'astype((float32(a) + b) / 2, a.dtype)' a=a.safetensors b=b.safetensors --each '*' -o ab.safetensors)";

/// An option whose value may be empty, and still counts as given.
CLI::Option* add_text(CLI::App& app, const std::string& name, std::optional<std::string>& value,
                      const std::string& help) {
  return app.add_option_function<std::string>(
      name, [&value](const std::string& text) { value = text; }, help);
}

void add_output_flags(CLI::App& app, OutputFlags& flags) {
  app.add_flag("--force", flags.force, "Replace the output if it exists");
  app.add_flag("--compress", flags.compress, "Deflate the members of a .npz, or compress a .zarr with zstd");
  add_text(app, "--shard-size", flags.shard_size, "The size of the shards of a .safetensors.index.json; by default 5GB")
      ->type_name("SIZE");
  app.add_option("--chunks", flags.chunks, "The chunks of a .zarr's arrays of that rank, such as 10,256,256")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("SHAPE");
  app.add_option("--dimensions", flags.dimensions,
                 "The names of the axes of a .zarr's arrays of that rank, such as y,x")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAMES");
  app.add_option_function<int>(
         "--zarr-format", [&flags](int version) { flags.zarr_format = version; }, "2, or 3, the default")
      ->type_name("N");
}

void add_no_decode(CLI::App& app, bool& decode) {
  app.add_flag_callback(
      "--no-decode", [&decode] { decode = false; },
      "Take what is stored: packed values, and the bytes of quantised weights");
}

/// Each use of the option adds one pattern.
CLI::Option* add_globs(CLI::App& app, const std::string& name, std::vector<std::string>& globs,
                       const std::string& help) {
  return app.add_option(name, globs, help)->allow_extra_args(false)->type_name("GLOB");
}

std::array<CLI::Option*, 2> add_selection(CLI::App& app, Selection& selection) {
  return {add_globs(app, "--only", selection.only, "Take only the members that match; may be repeated"),
          add_globs(app, "--skip", selection.skip, "Leave out the members that match; may be repeated")};
}

CLI::Option* add_memory_limit(CLI::App& app, std::optional<std::string>& limit) {
  return add_text(app, "--memory-limit", limit,
                  "The most device memory to hold, such as 2GiB; by default most of what is free")
      ->type_name("SIZE");
}

CLI::App* add_eval(CLI::App& app, EvalCommand& command) {
  CLI::App* eval = app.add_subcommand("eval", "Run an array program on tensor files");
  eval->add_option("PROGRAM", command.program, "The program, unless -f names a file")->type_name("");
  eval->add_option("INPUT", command.inputs, "NAME=FILE[:KEY], where - is stdin, or NAME=NUMBER")->type_name("");
  add_text(*eval, "-f,--file", command.program_file, "Read the program from a file; - is stdin")->type_name("FILE");
  add_text(*eval, "-o,--output", command.output, "Save the result as .npy, .npz, .safetensors or .zarr; - is stdout")
      ->type_name("FILE");
  CLI::Option* each = add_globs(*eval, "--each", command.each,
                                "Run the program on each matching member of the first input; may be repeated");
  for (CLI::Option* option : add_selection(*eval, command.selection)) option->needs(each);
  add_output_flags(*eval, command.flags);
  eval->add_flag("--shared", command.shared, "Compute on the inputs' mappings, with no copy");
  eval->add_option("--device", command.device, "auto (the default), cpu, cuda[:N], vulkan[:N] or pjrt[:N]")
      ->type_name("D");
  add_no_decode(*eval, command.decode);
  add_memory_limit(*eval, command.memory_limit);
  add_text(*eval, "--trace", command.trace, "Write a Chrome trace, which Perfetto opens")->type_name("FILE");
  eval->add_flag("--explain", command.explain, "Show the choice of device, the passes and the kernels on stderr");
  eval->add_flag("--stats", command.stats, "Show the counters on stderr at the end");
  eval->add_flag("--json", command.json, "Print the whole result, and the counters, as JSON");
  eval->footer(eval_footer);
  return eval;
}

CLI::App* add_info(CLI::App& app, InfoCommand& command) {
  CLI::App* info = app.add_subcommand("info", "List the tensors and the metadata of files, from their headers");
  info->add_option("FILE", command.files, "A tensor file, a Zarr store, or the folder of a model")
      ->required()
      ->type_name("");
  CLI::Option* stats = info->add_flag("--stats", command.stats,
                                      "Read each tensor, and add its range, mean, deviation, NaNs and infinities");
  add_memory_limit(*info, command.memory_limit)->needs(stats);
  info->add_flag("--json", command.json, "Print the lists as JSON");
  return info;
}

CLI::App* add_convert(CLI::App& app, ConvertCommand& command) {
  CLI::App* convert = app.add_subcommand("convert", "Change a file's format or dtype");
  convert->add_option("IN", command.input, "FILE or FILE:KEY; - is stdin")->required()->type_name("");
  convert
      ->add_option("OUT", command.output, "A .npy, .npz, .safetensors, .safetensors.index.json or .zarr; - is stdout")
      ->required()
      ->type_name("");
  CLI::Option* dtype = add_text(*convert, "--dtype", command.dtype, "Convert every tensor to this")->type_name("T");
  convert->add_flag("--floats-only", command.floats_only, "Convert only the real floating tensors")->needs(dtype);
  add_selection(*convert, command.selection);
  add_output_flags(*convert, command.flags);
  add_no_decode(*convert, command.decode);
  add_memory_limit(*convert, command.memory_limit);
  return convert;
}

CLI::App* add_diff(CLI::App& app, DiffCommand& command) {
  CLI::App* diff = app.add_subcommand("diff", "Compare two files, tensor by tensor");
  diff->add_option("A", command.a, "FILE or FILE:KEY; - is stdin")->required()->type_name("");
  diff->add_option("B", command.b, "The same, as the reference")->required()->type_name("");
  diff->add_option("--rtol", command.rtol, "The relative tolerance")->type_name("R");
  diff->add_option("--atol", command.atol, "The absolute tolerance")->type_name("A");
  add_selection(*diff, command.selection);
  add_memory_limit(*diff, command.memory_limit);
  diff->add_flag("--json", command.json, "Print the comparison as JSON");
  diff->footer(
      "Values agree if |a - b| <= atol + rtol * |b|. NaNs are equal, and so are 0.0 and -0.0. Without a\n"
      "tolerance the dtypes must be equal too. The exit status is 1 for a difference.");
  return diff;
}

/// What a value may be shows in its name in the help.
OptionOutline outline_of(const CLI::Option& option) {
  const std::string value_name = option.get_type_name();
  OptionOutline outline{{}, option.get_description(), option.get_items_expected_min() > 0, value_name == "FILE"};
  for (const std::string& name : option.get_snames()) outline.names.push_back('-' + name);
  for (const std::string& name : option.get_lnames()) outline.names.push_back("--" + name);
  if (value_name == "D") outline.choices = {"cpu", "cuda", "vulkan", "pjrt"};
  if (value_name == "T") {
    for (const DType dtype : all_dtypes()) outline.choices.emplace_back(dtype_name(dtype));
  }
  return outline;
}

std::vector<CommandOutline> outline_commands(const CLI::App& app) {
  std::vector<CommandOutline> outlines;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    CommandOutline& outline = outlines.emplace_back(CommandOutline{command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      if (!option->get_positional()) {
        outline.options.push_back(outline_of(*option));
      } else if (option->get_name() == "SHELL") {
        outline.choices = completed_shells();
      } else {
        outline.takes_files = true;
      }
    }
  }
  return outlines;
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
  InfoCommand info_command;
  const CLI::App* info = add_info(app, info_command);
  ConvertCommand convert_command;
  const CLI::App* convert = add_convert(app, convert_command);
  DiffCommand diff_command;
  const CLI::App* diff = add_diff(app, diff_command);
  DevicesCommand devices_command;
  CLI::App* devices = app.add_subcommand("devices", "List the devices, and why any cannot be used");
  devices->add_flag("--json", devices_command.json, "Print the list as JSON");
  ProfileCommand profile_command;
  CLI::App* profile = app.add_subcommand("profile", "Measure the devices, so that auto chooses well");
  add_text(*profile, "--device", profile_command.device, "Only this one")->type_name("D");
  profile->add_flag("--json", profile_command.json, "Print the figures as JSON");
  std::string shell;
  CLI::App* completions = app.add_subcommand("completions", "Print a script that makes a shell complete this command");
  completions->add_option("SHELL", shell, "The shell")
      ->required()
      ->check(CLI::IsMember(completed_shells()))
      ->type_name("");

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
    const std::string chosen = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + ' ';
    throw ValueError(std::string(error.what()) + "; see 'tenure " + chosen + "--help'");
  }

  if (info->parsed()) return info_command;
  if (convert->parsed()) return convert_command;
  if (diff->parsed()) return diff_command;
  if (devices->parsed()) return devices_command;
  if (profile->parsed()) return profile_command;
  if (completions->parsed()) return ShowText{completion_script(shell, outline_commands(app))};
  if (!eval->parsed())
    throw ValueError("a command is needed: eval, info, convert, diff, devices or profile; see 'tenure --help'");
  if (!program && !eval_command.program_file)
    throw ValueError("PROGRAM is required, or -f FILE; see 'tenure eval --help'");
  if (program && eval_command.program_file) {
    eval_command.inputs.insert(eval_command.inputs.begin(), *program);
  } else if (program) {
    eval_command.program = *program;
  }
  return eval_command;
}

}  // namespace tenure::cli
