#pragma once

#include "library/lang/traced.hpp"

// Hooks that tell `autotune` which kernels a candidate's job launches on this thread. Outside `autotune` they do
// nothing.

namespace tenure::lang {

void note_launch(const detail::Traced& kernel, const Grid& grid, const std::vector<detail::Argument>& arguments);
/// Call this before throwing because a kernel exceeds the device's limits, so that `autotune` skips the candidate.
void note_unfit_kernel();

}  // namespace tenure::lang
