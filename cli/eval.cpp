#include <map>

#include "bound_program.hpp"
#include "commands.hpp"
#include "each.hpp"
#include "json.hpp"
#include "memory_limit.hpp"
#include "output.hpp"
#include "progress_bar.hpp"
#include "source.hpp"
#include "target.hpp"
#include "tenure/detail/dry_run.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/io.hpp"
#include "tenure/program.hpp"
#include "tenure/trace.hpp"

namespace tenure::cli {
namespace {

/// An input whose headers have been read.
struct OpenInput {
  std::string name;
  Archive archive;
  MemberInfo member;
};

/// Those that the program uses. A mistyped path is reported first, even if the program does not use it.
std::vector<OpenInput> open_inputs(const std::vector<Input>& inputs, const Program& program, bool decode) {
  std::vector<Source> sources;
  sources.reserve(inputs.size());
  for (const Input& input : inputs) sources.emplace_back(input.argument);
  std::map<std::string, Archive> by_path;
  std::vector<OpenInput> opened;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Source& source = sources[i];
    // Arrays follow each other in a stream, so even one that is not used must be taken from it.
    const bool is_next_in_stream = source.is_stream() && !source.key;
    if (is_next_in_stream) by_path.insert_or_assign(source.path, source.open());
    if (!program.uses(inputs[i].name)) continue;
    if (!by_path.contains(source.path)) by_path.emplace(source.path, source.open());
    const Archive& archive = by_path.at(source.path);
    opened.push_back({inputs[i].name, archive, loadable_info(archive, source.one_name_in(archive), decode)});
  }
  return opened;
}

std::optional<Target> checked_target(const EvalCommand& command, const Program& program) {
  if (!command.output) {
    if (command.flags.compress) throw ValueError("--compress needs -o with a .npz file or a .zarr");
    if (command.flags.shard_size || command.flags.zarr_format || !command.flags.chunks.empty() ||
        !command.flags.dimensions.empty())
      throw ValueError("--shard-size, --chunks, --dimensions and --zarr-format need -o");
    return std::nullopt;
  }
  Target target(*command.output, command.flags);
  if (!command.each.empty() && target.format() == FileFormat::Npy)
    throw ValueError("-o: --each needs an archive, such as a .safetensors file, since a .npy holds one tensor");
  if (program.gives_dict() && target.format() == FileFormat::Npy)
    throw ValueError("-o: a dict needs a .npz or a .safetensors file, since a .npy holds one tensor");
  return target;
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

/// Which way a file's bytes took.
std::string way_of(const Device& device, std::int64_t moved_bytes, std::int64_t mapped_bytes) {
  if (mapped_bytes == 0) return device.kind() == "cpu" ? "in place" : "through the staging ring";
  return std::string("the device copies through the file's mapping") + (mapped_bytes < moved_bytes ? ", in part" : "");
}

class Job {
 public:
  Job(const EvalCommand& command, BoundProgram program, const MemoryLimit& limit, std::optional<Target> target,
      std::vector<OpenInput> inputs)
      : command_(command),
        mode_(command.shared ? LoadMode::Shared : limit.load_mode()),
        program_(std::move(program)),
        target_(std::move(target)),
        inputs_(std::move(inputs)) {}

  /// What `run` asks of a device, with nothing printed.
  void dry_run(const Device& device) const {
    if (target_) return save_result(open_tensors(device, nullptr), device, false);
    const ProgramValue result = program_.code.run(open_tensors(device, nullptr), program_.options(device));
    command_.json ? eval(result.tensors()) : static_cast<void>(to_string(result));
  }

  void run(const Device& device) const {
    // How many passes there will be is not known yet.
    ProgressBar bar("reading", 0);
    Program::Inputs tensors = open_tensors(device, bar.callback());
    target_ ? save_result(std::move(tensors), device, command_.explain) : print_result(std::move(tensors), device, bar);
    bar.wipe();
    if (command_.explain) explain_transfers(device);
  }

 private:
  Program::Inputs open_tensors(const Device& device, const Progress& progress) const {
    Program::Inputs tensors;
    for (const OpenInput& input : inputs_)
      tensors.emplace(
          input.name,
          input.archive.read(input.member.name,
                             {.device = device, .mode = mode_, .progress = progress, .decode = command_.decode}));
    return tensors;
  }

  void print_result(Program::Inputs tensors, const Device& device, ProgressBar& bar) const {
    const ProgramValue result = program_.code.run(std::move(tensors), program_.options(device));
    bar.wipe();
    if (command_.explain) print_plan(result.tensors());
    if (command_.json) eval(result.tensors());
    const std::string text = command_.json ? "" : to_string(result) + '\n';
    bar.wipe();
    command_.json ? print_json(result) : print(text);
  }

  void explain_transfers(const Device& device) const {
    const Stats done = stats(device);
    const std::string way = command_.shared
                                ? "the file's mapping is the tensor"
                                : way_of(device, done.file_read_bytes, done.mapped_bytes - done.mapped_write_bytes);
    for (const OpenInput& input : inputs_) print_note("load " + input.name + ": " + way);
    if (target_) print_note("save: " + way_of(device, done.downloaded_bytes, done.mapped_write_bytes));
  }

  void save_result(Program::Inputs tensors, const Device& device, bool explains) const {
    const auto write = [&](const auto& result, const std::vector<Tensor>& parts) {
      if (explains) print_plan(parts);
      target_->write(result);
    };
    if (!program_.code.gives_dict()) {
      const Tensor result = program_.code.run_to_tensor(std::move(tensors), program_.options(device));
      return write(result, {result});
    }
    const NamedTensors results = program_.code.run_to_tensors(std::move(tensors), program_.options(device));
    std::vector<Tensor> parts;
    for (const auto& [name, tensor] : results) parts.push_back(tensor);
    write(results, parts);
  }

  const EvalCommand& command_;
  LoadMode mode_;
  BoundProgram program_;
  std::optional<Target> target_;
  std::vector<OpenInput> inputs_;
};

template <class AnyJob>
Device place(const AnyJob& job, const EvalCommand& command) {
  // A GPU would read a mapping across the bus at every use, or not at all. An empty job stays on the CPU.
  const Placement placement = detail::choose_device_reading_zeros([&](const Device& dry_run_device) {
    if (!command.shared) job.dry_run(dry_run_device);
  });
  if (command.explain)
    print_note(command.shared ? "--shared: on " + placement.device.name() + ", unless --device names another"
                              : placement.reasons);
  return placement.device;
}

template <class AnyJob>
void run_job(const AnyJob& job, const EvalCommand& command, const std::optional<Device>& named,
             const MemoryLimit& limit) {
  std::optional<Trace> trace;
  if (command.trace) {
    for (const std::string extension : {".npy", ".npz", ".safetensors"}) {
      if (command.trace->ends_with(extension))
        throw ValueError("--trace: a trace is JSON, so its name cannot end in " + extension);
    }
    trace.emplace(*command.trace);
  }

  const Device device = named ? *named : place(job, command);
  limit.apply_to(device);
  job.run(device);
  if (trace) trace->finish();
  if (command.stats) print_note(command.json ? to_json(stats()) : to_text(stats()));
}

}  // namespace

Status run(const EvalCommand& command) {
  // Whatever can be refused without a device or a file's content is refused first.
  const BoundProgram program = bind_program(command);
  const std::optional<Device> named = command.device == "auto" ? std::nullopt : std::optional(Device(command.device));
  const MemoryLimit limit(command.memory_limit);
  const std::optional<Target> target = checked_target(command, program.code);
  if (command.each.empty()) {
    run_job(Job(command, program, limit, target, open_inputs(program.files, program.code, command.decode)), command,
            named, limit);
  } else {
    run_job(EachJob(command, program, limit, target), command, named, limit);
  }
  return Status::Success;
}

}  // namespace tenure::cli
