#pragma once

#include <string>
#include <vector>

#include "base/source_lines.hpp"

// Adds up the cost of work by the user's source lines. There is one profile at a time, for the whole process.

namespace tenure::runtime {

bool is_profiling();

/// While it lives, the work that this thread starts belongs to the lines that recorded it, and not to the line that is
/// running.
class Attribution {
 public:
  struct Share {
    const SourceLine* line = nullptr;
    double weight = 1;
  };

  /// The last share is that of the result.
  explicit Attribution(std::vector<Share> shares);
  Attribution(const Attribution&) = delete;
  Attribution& operator=(const Attribution&) = delete;
  ~Attribution();

  /// Those of the innermost one on this thread, or else the line that is running.
  static std::vector<Share> current();

 private:
  std::vector<Share> shares_;
  const Attribution* outer_;
};

std::string describe_lines(const std::vector<Attribution::Share>& shares);

/// Adds the cost to the current lines, if a profile is running.
void add_to_profile(const LineCost& cost);

}  // namespace tenure::runtime
