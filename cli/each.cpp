#include "each.hpp"

#include <algorithm>
#include <set>

#include "glob.hpp"
#include "json.hpp"
#include "output.hpp"
#include "progress_bar.hpp"
#include "tenure/bits.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::cli {

EachJob::EachJob(const EvalCommand& command, BoundProgram program, const MemoryLimit& limit,
                 std::optional<Target> target)
    : command_(command),
      mode_(command.shared ? LoadMode::Shared : limit.load_mode()),
      program_(std::move(program)),
      target_(std::move(target)) {
  if (program_.files.empty()) throw ValueError("--each needs an archive as the first input");
  std::map<std::string, Archive> by_path;
  for (const Input& input : program_.files) {
    const Source source(input.argument);
    if (!by_path.contains(source.path)) by_path.emplace(source.path, source.open());
    const Archive& archive = by_path.at(source.path);
    if (!first_) {
      if (source.key || archive.is_one_array())
        throw ValueError("--each: the first input must be a whole archive, and '" + input.argument + "' is one tensor");
      first_ = archive;
      const std::vector<std::string> names = selected(archive.names(), command.selection);
      check_all_match("--each", command.each, names);
      for (const std::string& name : names) {
        Step& step = steps_.emplace_back(Step{name, std::nullopt});
        for (auto glob = command.each.begin(); glob != command.each.end() && !step.parts; ++glob)
          step.parts = match_glob(*glob, name);
      }
    }
    if (program_.code.uses(input.name)) add_operands(input, source, archive);
  }
}

void EachJob::add_operands(const Input& input, const Source& source, const Archive& archive) {
  for (Step& step : steps_) {
    if (!step.parts) continue;
    const std::string key = !source.key                     ? (archive.is_one_array() ? "" : step.name)
                            : archive.contains(*source.key) ? *source.key
                                                            : filled_in(*source.key, *step.parts);
    step.operands.emplace(input.name, Operand{archive, loadable_info(archive, key, command_.decode).name});
  }
}

NamedTensors EachJob::results_of(const Step& step, const Device& device) const try {
  Program::Inputs tensors;
  for (const auto& [name, operand] : step.operands)
    tensors.emplace(name,
                    operand.archive.read(operand.key, {.device = device, .mode = mode_, .decode = command_.decode}));
  if (!program_.code.gives_dict())
    return {{step.name, program_.code.run_to_tensor(std::move(tensors), program_.options(device))}};
  NamedTensors results = program_.code.run_to_tensors(std::move(tensors), program_.options(device));
  for (auto& [name, tensor] : results)
    name =
        name.find('*') == std::string::npos ? std::string(step.name).append(name) : filled_in(name, step.parts.value());
  return results;
} catch (const ProgramError& error) {
  throw ProgramError("for '" + printable(step.name) + "': " + error.what(), error.offset_bytes(), error.size_bytes());
}

// A file's header needs all dtypes and shapes before any values. So the program is recorded once for those, and again
// for each result when that is written: a result that was kept could keep its inputs in memory.
std::vector<DeferredTensor> EachJob::deferred_results(const Step& step, const Device& device) const {
  const MemberInfo origin = first_.value().info(step.name);
  std::vector<DeferredTensor> members;
  for (const auto& [name, tensor] : results_of(step, device)) {
    if (command_.explain) print_note(printable(name) + ": " + explain(tensor));
    const auto make = [=, this, &step, position = members.size()] { return results_of(step, device)[position].second; };
    members.push_back({name, tensor.dtype(), tensor.shape(), make});
    // Axes of one extent may have changed places.
    const bool are_told_apart = std::set(tensor.shape().begin(), tensor.shape().end()).size() == tensor.shape().size();
    if (tensor.shape() == origin.shape && are_told_apart) members.back().dimensions = origin.dimensions;
  }
  return members;
}

void EachJob::dry_run(const Device& device) const {
  for (const Step& step : steps_) {
    if (!step.parts) continue;
    // In a dry run, a save only counts its work. A `.npy` has no name for some dtypes, but has one for their bytes.
    for (const auto& [name, tensor] : results_of(step, device))
      save(OpenFile{}, itemsize(tensor.dtype()) == 1 ? view(tensor, uint8) : tensor);
  }
}

void EachJob::run(const Device& device) const { target_ ? save_all(device) : print_all(device); }

void EachJob::save_all(const Device& device) const {
  const Target& target = target_.value();
  ProgressBar bar("saving", 0);
  std::vector<DeferredTensor> members;
  for (const Step& step : steps_) {
    if (step.parts) {
      std::ranges::move(deferred_results(step, device), std::back_inserter(members));
    } else {
      members.push_back(carried_over(first_.value(), step.name,
                                     {.device = Device("cpu"),
                                      .mode = command_.shared ? LoadMode::StreamIfLarge : mode_,
                                      .decode = command_.decode},
                                     target.format()));
    }
  }
  target.write(members, first_.value(), bar.callback());
}

void EachJob::print_all(const Device& device) const {
  ProgramValue::Dict all;
  for (const Step& step : steps_) {
    if (!step.parts) continue;
    ProgramValue::Dict entries;
    for (const auto& [name, tensor] : results_of(step, device))
      entries.emplace_back(name, ProgramValue{command_.json ? contiguous(tensor) : tensor});
    const ProgramValue value{entries};
    if (command_.explain) print_note(explain(value.tensors()));
    command_.json ? eval(value.tensors()) : print(to_string(value) + '\n');
    if (command_.json) std::ranges::move(entries, std::back_inserter(all));
  }
  if (command_.json) print_json({all});
}

}  // namespace tenure::cli
