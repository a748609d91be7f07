#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backends/vulkan/gpu.hpp"
#include "runtime/threads/fork.hpp"

// Timeline semaphores and timestamp queries, which tell how far a queue has got, and when.

namespace tenure::vulkan {

/// A timeline semaphore, which starts at zero. Thread-safe.
class Timeline {
 public:
  explicit Timeline(Gpu& gpu);

  VkSemaphore handle() const { return semaphore_.get(); }
  bool has_reached(std::uint64_t value) const;
  void wait(std::uint64_t value) const;

 private:
  void note_reached(std::uint64_t value) const;

  Gpu& gpu_;
  Owned<VkSemaphore> semaphore_;
  mutable std::atomic<std::uint64_t> known_value_ = 0;
};

/// Where a queue writes the time.
struct Timestamp {
  VkQueryPool pool = VK_NULL_HANDLE;
  std::uint32_t index = 0;
};

/// Hands out timestamp queries. Thread-safe.
class TimestampPool {
 public:
  explicit TimestampPool(Gpu& gpu) : gpu_(gpu) {}

  /// Returns a timestamp that has been reset. It goes back to the pool when its last reference is dropped, so the batch
  /// that writes it must hold one too.
  std::shared_ptr<const Timestamp> take();
  /// Both have been written.
  double seconds_between(const Timestamp& earlier, const Timestamp& later) const;

 private:
  std::uint64_t ticks_of(const Timestamp& timestamp) const;

  Gpu& gpu_;
  const runtime::ForkWatch fork_watch_{"vulkan", false};
  std::mutex mutex_;
  std::vector<Owned<VkQueryPool>> pools_;
  std::vector<Timestamp> free_;
};

/// The end of a batch.
struct BatchEnd final : runtime::Marker {
  bool is_done() const override { return timeline->has_reached(value); }
  void wait() const override { timeline->wait(value); }

  double seconds_since(const Marker& earlier) const override {
    return timestamps->seconds_between(*static_cast<const BatchEnd&>(earlier).timestamp, *timestamp);
  }

  std::shared_ptr<const Timeline> timeline;
  std::uint64_t value = 0;
  const TimestampPool* timestamps = nullptr;
  /// Null unless it is timed.
  std::shared_ptr<const Timestamp> timestamp;
};

}  // namespace tenure::vulkan
