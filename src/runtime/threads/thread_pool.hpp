#pragma once

#include <cstddef>
#include <functional>

// The process's thread pool, used through `parallel_for`.

namespace tenure::runtime {

/// `TENURE_THREADS`, or the cores that affinity and the cgroup's quota allow.
std::size_t thread_count();

/// Runs `task(0)` to `task(count - 1)` on the calling thread and the workers, in any order, and returns when all have
/// ended. After an exception no more tasks start, and the first one is thrown again here.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace tenure::runtime
