#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "backends/vulkan/loop_limit.hpp"
#include "backends/vulkan/physical_device.hpp"
#include "runtime/backend.hpp"

namespace tenure::vulkan {

/// One of the device's own queues. There are few, so streams share them.
struct Engine {
  VkQueue handle = VK_NULL_HANDLE;
  std::uint32_t family = 0;
  VkQueueFamilyProperties properties{};
  /// For every call that takes the handle.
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

  /// Those that count on every engine.
  int timestamp_bits() const;

  /// They take turns. Copies go to the transfer engines, if there are any.
  Engine& engine_for(runtime::QueueUse use);
  /// Null if there is none.
  Engine* sparse_engine();
  /// Only while no other thread can use an engine. It ignores errors.
  void wait_idle() noexcept;

  /// As the free function. A failure of queued work is remembered, and `check_not_lost` throws it from then on.
  /// The caller holds no engine's mutex.
  void check_work(VkResult result, std::string_view action);
  void check_not_lost() const;
  /// Call it before any kernel runs.
  void watch(const LoopAlarm& alarm) { loop_alarm_ = &alarm; }
  /// Before work counts as done: a loop that was cut short is a failure of that work.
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
