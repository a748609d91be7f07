#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/float_mode.hpp"
#include "engine/graph/node.hpp"
#include "runtime/threads/waiting.hpp"

// Takes small pending nodes, and evaluates them one after another on the calling thread, with no plan and no kernel.

namespace tenure::small {

/// Finds out whether a node that is being recorded can be interpreted: its tensors are small, and nothing large is
/// pending behind it. A small view of a large tensor counts as small.
void classify(graph::Node& node);
/// What keeps a node that is no view from being interpreted: itself, or a large pending node behind it. Null if nothing
/// does, as when the large work has been evaluated since the node was recorded.
graph::NodePtr large_work_behind(const graph::NodePtr& node);

/// One run of the interpreter. It holds the device's evaluation lock, and counts as one launch if it computes anything.
class Interpreter {
 public:
  /// A trace shows the work on `stream`; by default on the device's main one.
  explicit Interpreter(runtime::Context& context, runtime::Stream* stream = nullptr)
      : context_(context), stream_(stream) {
    if (!runtime::InterruptibleLock::is_held(context.evaluation_mutex())) lock_.emplace(context.evaluation_mutex());
  }
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  /// Evaluates a small node that is no view, and all that is pending behind it.
  void evaluate(const graph::NodePtr& root);
  void count_as_launch() { has_computed_ = true; }

 private:
  void compute(const graph::NodePtr& node);

  runtime::Context& context_;
  runtime::Stream* stream_;
  std::optional<runtime::InterruptibleLock> lock_;
  DefaultFloatMode float_mode_;
  bool has_computed_ = false;
};

/// The name of a small node's operation, as `describe` has it.
std::string operation_name(const ir::Operation& operation);
/// What interpreting the roots would do, for `explain`. It needs the evaluation lock.
std::string describe(const std::vector<graph::NodePtr>& roots);

}  // namespace tenure::small
