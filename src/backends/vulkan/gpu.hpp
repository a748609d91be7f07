#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "backends/vulkan/loop_limit.hpp"
#include "backends/vulkan/physical_device.hpp"
#include "runtime/backend.hpp"

// Takes a physical device, and creates its VkDevice and queues. It also remembers whether the device is lost.

namespace tenure::vulkan {

/// A VkQueue. A device has few, so streams share them.
struct Engine {
  VkQueue handle = VK_NULL_HANDLE;
  std::uint32_t family = 0;
  VkQueueFamilyProperties properties{};
  /// Must be held for every call that takes the handle.
  std::mutex mutex;
};

/// A logical device with its engines. Thread-safe.
class Gpu {
 public:
  Gpu(const PhysicalDevice& physical, const Abilities& abilities);

  VkDevice handle() const { return device_.get(); }
  const PhysicalDevice& physical() const { return physical_; }
  /// The families of the engines, each once.
  const std::vector<std::uint32_t>& families() const { return families_; }

  /// The number of timestamp bits that are valid on every engine.
  int timestamp_bits() const;

  /// Assigns engines round-robin. Copies go to the transfer engines, if there are any.
  Engine& engine_for(runtime::QueueUse use);
  /// An engine that can bind sparse memory, or null if there is none.
  Engine* sparse_engine();
  /// Waits for all engines, and ignores errors. Call it only while no other thread can use an engine.
  void wait_idle() noexcept;

  /// Like the free function `check`, for queued work. A failure is remembered, and `check_not_lost` throws it from then
  /// on. The caller must not hold any engine's mutex.
  void check_work(VkResult result, std::string_view action);
  void check_not_lost() const;
  /// Sets the alarm that `check_loops` reads. Call it before any kernel runs.
  void watch(const LoopAlarm& alarm) { loop_alarm_ = &alarm; }
  /// Call this before reporting work as done: it throws if the driver cut a loop short (see loop_limit.hpp).
  void check_loops();

  /// Gives an engine work, by `vkQueueSubmit` or `vkQueueBindSparse`, unless the device is lost.
  template <class Submit, class Info>
  VkResult submit(Engine& engine, Submit function, const Info& info) {
    const std::lock_guard lock(engine.mutex);
    check_not_lost();
    return function(engine.handle, 1, &info, VK_NULL_HANDLE);
  }

 private:
  void plan_engines(const Abilities& abilities);
  void create_device(const Abilities& abilities);

  const PhysicalDevice& physical_;
  std::vector<std::uint32_t> families_;
  /// Those for kernels, those for copies, and perhaps one that only binds sparse memory.
  std::deque<Engine> engines_;
  std::size_t kernel_engines_ = 0;
  std::size_t copy_engines_ = 0;
  std::atomic<std::size_t> kernel_streams_ = 0;
  std::atomic<std::size_t> copy_streams_ = 0;
  std::atomic<VkResult> failure_ = VK_SUCCESS;
  const volatile LoopAlarm* loop_alarm_ = nullptr;
  std::atomic<bool> has_cut_loop_ = false;
  std::unique_ptr<VkDevice_T, void (*)(VkDevice)> device_{
      nullptr, [](VkDevice device) { vk()->DestroyDevice(device, nullptr); }};
};

}  // namespace tenure::vulkan
