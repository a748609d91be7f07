#pragma once

#include <vector>

#include "engine/graph/node.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::engine {

/// The index checks that a value still depends on, with their work queued.
class PendingChecks {
 public:
  PendingChecks() = default;
  explicit PendingChecks(const graph::Node& node) : PendingChecks(node.checks) {}
  explicit PendingChecks(const graph::Checks& checks);

  /// Waits for them, and throws the error of the first that fails. It takes no evaluation lock.
  void make() const;

 private:
  struct Check {
    std::shared_ptr<const graph::DeferredCheck> check;
    runtime::Place worst;
  };

  std::vector<Check> checks_;
};

/// Makes the checks that a value which is being read depends on, and then those of this thread's assignments.
void check_indices(const graph::Node& node);

/// Has this thread's next read on the device make the checks of an assignment, whatever it reads.
void report_at_next_read(const graph::Node& assigned);
/// The same for one check, of an assignment to `target` that does nothing if it fails. The result must carry the guard.
std::shared_ptr<const graph::DeferredCheck> guard_from(const graph::DeferredCheck& check, const graph::Node& target);
/// Makes those checks. Each that fails is reported only once.
void check_assignments(runtime::Context& context);

/// The same checks. If they are many, those of one kind and one line become one, which knows less of what was indexed.
graph::Checks bounded(const graph::Checks& checks);

}  // namespace tenure::engine
