#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "commands.hpp"
#include "json.hpp"
#include "output.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/io.hpp"
#include "tenure/memory.hpp"
#include "tenure/placement.hpp"
#include "tenure/program.hpp"
#include "tenure/trace.hpp"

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

/// A mistyped path is reported before the other files have cost any time, and even if the program does not use it.
void check_inputs(const std::vector<Input>& inputs) {
  for (const Input& input : inputs) {
    struct stat status {};
    if (::stat(input.path.c_str(), &status) == 0) continue;
    const std::string cause = std::generic_category().message(errno);
    throw FileError("cannot load '" + input.path + "': " + cause);
  }
}

std::optional<std::uint64_t> parse_memory_limit(const std::optional<std::string>& text) {
  try {
    return text ? std::optional(parse_size(*text)) : std::nullopt;
  } catch (const ValueError& error) {
    throw ValueError(std::string("--memory-limit: ") + error.what());
  }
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

/// Does `transfer`, and says which way the file's bytes took.
template <class Transfer>
void explain_transfer(const std::string& what, const Device& device, const Transfer& transfer) {
  const std::int64_t mapped_before = stats(device).mapped_bytes;
  transfer();
  const char* way = stats(device).mapped_bytes > mapped_before ? "the device copies through the file's mapping"
                    : device.kind() == "cpu"                   ? "in place"
                                                               : "through the staging ring";
  print_note(what + ": " + way + '\n');
}

class Job {
 public:
  explicit Job(const EvalCommand& command)
      : command_(command), inputs_(parse_inputs(command.inputs)), program_(parse_program(command.program, inputs_)) {}

  const std::vector<Input>& inputs() const { return inputs_; }

  /// What `run` asks of a device, with nothing printed.
  void rehearse(const Device& device) const {
    if (command_.output) return save_result(device, false);
    eval(program_.run(load_inputs(device, false), {.device = device}).tensors());
  }

  void run(const Device& device) const {
    if (command_.output) return save_result(device, command_.explain);
    const ProgramValue result = program_.run(load_inputs(device, command_.explain), {.device = device});
    if (command_.explain) print_plan(result.tensors());
    command_.json ? print_json(result) : print(to_string(result) + '\n');
  }

 private:
  /// They are moved into the program, so that their buffers can be reused for the result.
  Program::Inputs load_inputs(const Device& device, bool explains) const {
    Program::Inputs tensors;
    for (const Input& input : inputs_) {
      if (!program_.uses(input.name)) continue;
      const auto load_input = [&] { tensors.emplace(input.name, load(input.path, {.device = device})); };
      explains ? explain_transfer("load " + input.name, device, load_input) : load_input();
    }
    return tensors;
  }

  void save_result(const Device& device, bool explains) const {
    const Tensor result = program_.run_to_tensor(load_inputs(device, explains), {.device = device});
    if (explains) print_plan({result});
    const auto save_output = [&] { save(*command_.output, result, {.overwrite = command_.force}); };
    explains ? explain_transfer("save", device, save_output) : save_output();
  }

  const EvalCommand& command_;
  std::vector<Input> inputs_;
  Program program_;
};

Device place(const Job& job, bool explains) {
  const Placement placement = choose_device([&](const Device& stand_in) { job.rehearse(stand_in); });
  if (explains) print_note(placement.reasons);
  return placement.device;
}

}  // namespace

void run(const EvalCommand& command) {
  // Whatever can be refused without a device or a file's content is refused first.
  const Job job(command);
  const std::optional<Device> named = command.device == "auto" ? std::nullopt : std::optional(Device(command.device));
  const std::optional<std::uint64_t> limit_bytes = parse_memory_limit(command.memory_limit);
  if (command.output) check_output(*command.output, command.force);
  check_inputs(job.inputs());
  std::optional<Trace> trace;
  if (command.trace) {
    if (command.trace->ends_with(".npy")) throw ValueError("--trace: a trace is JSON, so its name cannot end in .npy");
    trace.emplace(*command.trace);
  }

  const Device device = named ? *named : place(job, command.explain);
  if (limit_bytes) set_memory_limit(limit_bytes, device);
  job.run(device);
  if (trace) trace->finish();
  if (command.stats) print_note(command.json ? to_json(stats()) : to_text(stats()));
}

}  // namespace tenure::cli
