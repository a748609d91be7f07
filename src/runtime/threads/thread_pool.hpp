#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

// The process's thread pool, used through `parallel_for`.

namespace tenure::runtime {

/// `TENURE_THREADS`, or the cores that affinity and the cgroup's quota allow.
std::size_t thread_count();

enum class TaskOrder : std::uint8_t {
  /// Each free thread takes the next task.
  Ascending,
  /// Each thread starts on a range of its own, the same in every call, so a loop finds its data in the same core's
  /// cache.
  ByThread,
};

/// Runs `task(0)` to `task(count - 1)` on the calling thread and the workers, and returns when all have
/// ended. After an exception no more tasks start, and the first one is thrown again here.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task,
                  TaskOrder order = TaskOrder::Ascending);

}  // namespace tenure::runtime
