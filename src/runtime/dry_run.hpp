#pragma once

#include "runtime/work_count.hpp"

// A dry run calls a job only to learn its cost. It belongs to one thread; see frontend/placement/estimate.cpp.

namespace tenure::runtime {

/// Where this thread's dry run counts its work. Null outside one.
inline constinit thread_local WorkCount* dry_run_work = nullptr;

inline bool is_dry_run() { return dry_run_work != nullptr; }

}  // namespace tenure::runtime
