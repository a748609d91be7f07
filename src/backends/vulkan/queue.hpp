#pragma once

#include "backends/vulkan/heap.hpp"
#include "backends/vulkan/timeline.hpp"

namespace tenure::vulkan {

/// What the queues of a device share. All of it outlives them.
struct QueueResources {
  Gpu& gpu;
  const Abilities& abilities;
  Heap& device_memory;
  Heap& host_memory;
  TimestampPool& timestamps;
  /// The last argument of every kernel, where the driver limits loops.
  runtime::Address loop_alarm = 0;
};

/// It records its work into a batch, and submits that at the next marker, or sooner if it would take too long. So a
/// wait always follows its signal, and queues that share an engine cannot block each other for good.
std::unique_ptr<runtime::Queue> make_queue(const QueueResources& resources, runtime::QueueUse use);

}  // namespace tenure::vulkan
