#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "base/source_lines.hpp"

namespace tenure::graph {

struct Node;

/// Whether some indices were in range, or some matrices could be factored. Kernels clamp a bad index or skip its
/// access, so it does no harm; every value that depends on them carries the check, and reading such a value makes it.
struct DeferredCheck {
  /// What `worst` holds if all is well.
  static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::min();
  /// Gives the error's message for any other value.
  using Describe = std::function<std::string(std::int64_t worst)>;
  using DescribeAny = std::string (*)(std::int64_t worst);

  static std::string describe_any_index(std::int64_t worst);
  /// A check with this as its `describe_any` raises LinAlgError, and any other IndexError.
  static std::string describe_any_matrix(std::int64_t worst);

  DeferredCheck(std::shared_ptr<Node> worst, Describe describe, DescribeAny describe_any = describe_any_index,
                const SourceLine* line = current_source_line())
      : worst(std::move(worst)), describe(std::move(describe)), describe_any(describe_any), line(line) {}

  /// One `int64`, no view, and without checks of its own: by default, the largest index that is out of range.
  const std::shared_ptr<Node> worst;
  const Describe describe;
  /// The same with less detail. Checks that share it and their line can become one, of their largest value.
  const DescribeAny describe_any;
  /// The user's line that recorded the operation, if that is known.
  const SourceLine* const line;
  /// Set for a *guard*: a check whose failure has only made an assignment do nothing. The values that carry it are
  /// sound, so of all the guards that share this flag, only one raises its error.
  std::shared_ptr<std::atomic<bool>> has_guard_raised;
  mutable std::atomic<bool> has_passed = false;
  /// Whether a read has thrown its error.
  mutable std::atomic<bool> was_reported = false;
};

using CheckList = std::vector<std::shared_ptr<const DeferredCheck>>;
/// Null if there are none. Nodes share a list wherever they can.
using Checks = std::shared_ptr<const CheckList>;

bool have_passed(const Checks& checks);
/// The checks of both that have not passed yet.
Checks merged(const Checks& a, const Checks& b);

}  // namespace tenure::graph
