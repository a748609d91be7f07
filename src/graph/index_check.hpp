#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

namespace tenure::graph {

struct Node;

/// Whether a tensor of indices was in range. The kernels clamp indices, so a bad one does no harm; every value that
/// depends on them carries the check, and reading such a value makes it.
struct IndexCheck {
  /// What `worst` holds if all is well.
  static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::min();

  IndexCheck(std::shared_ptr<Node> worst, std::string operation, std::string range)
      : worst(std::move(worst)), operation(std::move(operation)), range(std::move(range)) {}

  /// One `int64`, no view, and without checks of its own: the largest index that is out of range.
  const std::shared_ptr<Node> worst;
  /// For the message.
  const std::string operation;
  const std::string range;
  mutable std::atomic<bool> has_passed = false;
};

using CheckList = std::vector<std::shared_ptr<const IndexCheck>>;
/// Null if there are none. Nodes share a list wherever they can.
using Checks = std::shared_ptr<const CheckList>;

/// The checks of both that have not passed yet.
Checks merged(const Checks& a, const Checks& b);

}  // namespace tenure::graph
