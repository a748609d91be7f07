#pragma once

#include <atomic>
#include <future>

#include "library/streaming/budget.hpp"

// Takes the passes of a job, and compiles their kernels while the job reads its files.

namespace tenure::streaming {

/// Compiles for as long as it lives. The job does not depend on it: a launch waits for the kernels that are being
/// compiled, and compiles its own if that is still missing.
class CompileAhead {
 public:
  CompileAhead(const JobGraph& graph, std::span<const SegmentedPass> passes);
  CompileAhead(const CompileAhead&) = delete;
  CompileAhead& operator=(const CompileAhead&) = delete;
  ~CompileAhead() { is_abandoned_ = true; }

 private:
  std::atomic<bool> is_abandoned_ = false;
  /// Its destructor waits for the thread. An error in it is dropped, since the launch will meet the same one.
  std::future<void> done_;
};

}  // namespace tenure::streaming
