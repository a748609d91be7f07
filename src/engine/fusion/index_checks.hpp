#pragma once

#include <map>

#include "engine/fusion/fusion.hpp"

// The check of a tensor of indices is a reduction, which would read them all once more. On a GPU this moves it into the
// kernel that gathers or scatters with them, where only an index that is out of range makes an atomic write.

namespace tenure::engine {

struct FoldedChecks {
  /// For each kernel that has taken in checks: the regions that mark them as passed, and must run before it.
  std::multimap<std::size_t, schedules::Region> resets;
  /// For each kernel, whether it is such a check, and so does not run.
  std::vector<bool> is_folded;
};

/// It changes the regions of the kernels that take in a check. `is_plain` says which kernels run their region as it is.
FoldedChecks fold_index_checks(const Fusion& fusion, std::vector<schedules::Region>& regions,
                               const std::vector<bool>& is_plain, const ir::Target& target);

}  // namespace tenure::engine
