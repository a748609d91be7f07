#pragma once

#include <map>

#include "bound_program.hpp"
#include "memory_limit.hpp"
#include "source.hpp"
#include "target.hpp"

namespace tenure::cli {

/// `eval --each`: runs a program on one member of an archive after another, so that memory does not grow with their
/// number.
class EachJob {
 public:
  /// Reads the headers, and throws if an input lacks a member. `command` must outlive this.
  EachJob(const EvalCommand& command, BoundProgram program, const MemoryLimit& limit, std::optional<Target> target);

  /// What `run` asks of a device, with nothing printed.
  void dry_run(const Device& device) const;
  void run(const Device& device) const;

 private:
  struct Operand {
    Archive archive;
    std::string key;
  };

  /// A member of the first input. Unless it matches, it is passed through.
  struct Step {
    std::string name;
    /// What the wildcards have matched.
    std::optional<std::vector<std::string>> parts;
    std::map<std::string, Operand> operands = {};
  };

  void add_operands(const Input& input, const Source& source, const Archive& archive);
  /// Lazy, and under the names that they are saved with.
  NamedTensors results_of(const Step& step, const Device& device) const;
  std::vector<DeferredTensor> deferred_results(const Step& step, const Device& device) const;
  void save_all(const Device& device) const;
  void print_all(const Device& device) const;

  const EvalCommand& command_;
  LoadMode mode_;
  BoundProgram program_;
  std::optional<Target> target_;
  std::optional<Archive> first_;
  std::vector<Step> steps_;
};

}  // namespace tenure::cli
