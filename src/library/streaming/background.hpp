#pragma once

#include <future>

#include "runtime/threads/fork.hpp"

// Runs a part of a streamed job on a thread of its own.

namespace tenure::streaming {

/// If no thread can be started, the work is deferred to the thread that waits for it.
template <class Work>
auto in_background(Work work) {
  return std::async(std::launch::async | std::launch::deferred, [work = std::move(work)]() mutable {
    const runtime::HelperThread helper;
    // Destroy the captures while `helper` is alive, since their destructors can call into Tenure too.
    return Work(std::move(work))();
  });
}

}  // namespace tenure::streaming
