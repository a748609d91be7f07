#pragma once

#include "backends/vulkan/heap.hpp"
#include "backends/vulkan/timeline.hpp"

// The runtime's queue for a Vulkan device: takes launches and copies, and submits them as batches of commands.

namespace tenure::vulkan {

/// What the queues of a device share. All of it outlives them.
struct QueueResources {
  Gpu& gpu;
  const Abilities& abilities;
  Heap& device_memory;
  Heap& host_memory;
  TimestampPool& timestamps;
  /// The address of the LoopAlarm, which is every kernel's last argument if the driver limits loops; otherwise 0.
  runtime::Address loop_alarm = 0;
};

/// The queue records its work into a batch (a command buffer), and submits that at the next marker, or sooner if it
/// would run for too long. So a wait is always submitted after its signal, and queues that share an engine cannot
/// deadlock.
std::unique_ptr<runtime::Queue> make_queue(const QueueResources& resources, runtime::QueueUse use);

}  // namespace tenure::vulkan
