#pragma once

#include <vector>

#include "engine/graph/node.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::schedule {

/// The index checks that a value still depends on, with their work queued.
class OpenChecks {
 public:
  OpenChecks() = default;
  explicit OpenChecks(const graph::Node& node);

  /// Waits for them, and throws IndexError if an index was out of range. It takes no evaluation lock.
  void make() const;

 private:
  struct Check {
    std::shared_ptr<const graph::IndexCheck> check;
    runtime::Place worst;
  };

  std::vector<Check> checks_;
};

inline void check_indices(const graph::Node& node) { OpenChecks(node).make(); }

}  // namespace tenure::schedule
