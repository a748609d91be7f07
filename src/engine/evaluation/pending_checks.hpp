#pragma once

#include <vector>

#include "engine/graph/node.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::engine {

/// The index checks that a value still depends on, with their work queued.
class PendingChecks {
 public:
  PendingChecks() = default;
  explicit PendingChecks(const graph::Node& node);

  /// Waits for them, and throws IndexError if an index was out of range. It takes no evaluation lock.
  void make() const;

 private:
  struct Check {
    std::shared_ptr<const graph::IndexCheck> check;
    runtime::Place worst;
  };

  std::vector<Check> checks_;
};

inline void check_indices(const graph::Node& node) { PendingChecks(node).make(); }

}  // namespace tenure::engine
