#include "backends/vulkan/timeline.hpp"

#include <limits>

namespace tenure::vulkan {
namespace {

constexpr std::uint32_t timestamps_in_pool = 256;

}  // namespace

Timeline::Timeline(Gpu& gpu) : gpu_(gpu), semaphore_(gpu.handle(), vk()->DestroySemaphore) {
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 0};
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
  check(semaphore_.create(vk()->CreateSemaphore, info), "create a semaphore");
}

void Timeline::note_reached(std::uint64_t value) const {
  std::uint64_t known = known_value_;
  while (known < value && !known_value_.compare_exchange_weak(known, value)) {
  }
}

bool Timeline::has_reached(std::uint64_t value) const {
  if (value <= known_value_) return true;
  gpu_.check_not_lost();
  std::uint64_t reached = 0;
  gpu_.check_work(vk()->GetSemaphoreCounterValue(gpu_.handle(), handle(), &reached), "finish its work");
  // A driver may release every waiter when it loses the device.
  if (reached == std::numeric_limits<std::uint64_t>::max()) gpu_.check_work(VK_ERROR_DEVICE_LOST, "finish its work");
  gpu_.check_loops();
  note_reached(reached);
  return value <= reached;
}

void Timeline::wait(std::uint64_t value) const {
  // The wait times out now and then, to notice if another thread has found the device lost.
  constexpr std::uint64_t timeout_ns = 1'000'000'000;
  VkSemaphore semaphore = handle();
  const VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &semaphore, &value};
  while (!has_reached(value))
    gpu_.check_work(vk()->WaitSemaphores(gpu_.handle(), &info, timeout_ns), "finish its work");
}

std::shared_ptr<const Timestamp> TimestampPool::take() {
  std::unique_lock lock(mutex_);
  if (free_.empty()) {
    auto info = blank<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
    info.queryType = VK_QUERY_TYPE_TIMESTAMP;
    info.queryCount = timestamps_in_pool;
    check(pools_.emplace_back(gpu_.handle(), vk()->DestroyQueryPool).create(vk()->CreateQueryPool, info),
          "create timestamps");
    for (std::uint32_t index = 0; index < timestamps_in_pool; ++index) free_.push_back({pools_.back().get(), index});
  }
  const Timestamp taken = free_.back();
  free_.pop_back();
  vk()->ResetQueryPool(gpu_.handle(), taken.pool, taken.index, 1);
  lock.unlock();
  return {new Timestamp(taken), [this](const Timestamp* dropped) {
            const std::unique_ptr<const Timestamp> owned(dropped);
            if (fork_watch_.is_lost()) return;
            const std::lock_guard returning(mutex_);
            free_.push_back(*dropped);
          }};
}

std::uint64_t TimestampPool::ticks_of(const Timestamp& timestamp) const {
  std::uint64_t ticks = 0;
  check(vk()->GetQueryPoolResults(gpu_.handle(), timestamp.pool, timestamp.index, 1, sizeof ticks, &ticks, sizeof ticks,
                                  VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "read a timestamp");
  return ticks;
}

double TimestampPool::seconds_between(const Timestamp& earlier, const Timestamp& later) const {
  fork_watch_.check();
  // The counter wraps at its own width, and the difference may be negative.
  const int unused_bits = 64 - gpu_.timestamp_bits();
  const std::int64_t ticks =
      static_cast<std::int64_t>((ticks_of(later) - ticks_of(earlier)) << unused_bits) >> unused_bits;
  return static_cast<double>(ticks) * gpu_.physical().properties.limits.timestampPeriod * 1e-9;
}

}  // namespace tenure::vulkan
