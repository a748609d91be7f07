#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <string_view>
#include <vector>

#include "backends/vulkan/newer_extensions.hpp"
#include "runtime/threads/exit_gate.hpp"

// clang-format off
#define TENURE_VULKAN_FUNCTIONS(X)                                                                                     \
  X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceProperties2)                    \
  X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceMemoryProperties2) X(GetPhysicalDeviceQueueFamilyProperties)        \
  X(CreateDevice) X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(QueueBindSparse) X(QueueWaitIdle)                \
  X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(BindBufferMemory) X(GetBufferDeviceAddress)        \
  X(AllocateMemory) X(FreeMemory) X(MapMemory) X(GetMemoryHostPointerPropertiesEXT)                                    \
  X(CreateShaderModule) X(DestroyShaderModule) X(CreatePipelineLayout) X(DestroyPipelineLayout)                        \
  X(CreatePipelineCache) X(DestroyPipelineCache) X(GetPipelineCacheData) X(CreateComputePipelines) X(DestroyPipeline)  \
  X(CreateSemaphore) X(DestroySemaphore) X(GetSemaphoreCounterValue) X(WaitSemaphores)                                 \
  X(CreateQueryPool) X(DestroyQueryPool) X(ResetQueryPool) X(GetQueryPoolResults)                                      \
  X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(BeginCommandBuffer) X(EndCommandBuffer)       \
  X(CmdBindPipeline) X(CmdPushConstants) X(CmdDispatch) X(CmdCopyBuffer) X(CmdUpdateBuffer) X(CmdPipelineBarrier)      \
  X(CmdWriteTimestamp)
// clang-format on

// Loads Vulkan at run time, and gives pointers to its functions, with helpers for its structures and handles.

namespace tenure::vulkan {

/// The process's one Vulkan instance. Each member is the function whose name is `vk` followed by the member's.
struct Api {
  /// Loads the loader and its drivers, once. Throws DeviceError if there are none.
  ///
  /// With `TENURE_VULKAN_VALIDATE` set, Khronos's validation layer checks every call, module and synchronisation, and
  /// its first complaint aborts the process.
  static const Api& get();

  VkInstance instance = VK_NULL_HANDLE;
#define TENURE_VULKAN_MEMBER(name) PFN_vk##name name = nullptr;
  TENURE_VULKAN_FUNCTIONS(TENURE_VULKAN_MEMBER)
#undef TENURE_VULKAN_MEMBER
  /// Null if no driver has the extension.
  khr::GetCooperativeMatrixProperties GetPhysicalDeviceCooperativeMatrixPropertiesKHR = nullptr;
};

/// Write `vk()->Function(...)`: the temporary marks a `runtime::DriverCall` for the duration of the call.
class vk : runtime::DriverCall {
 public:
  const Api* operator->() const { return &Api::get(); }
};

bool is_out_of_memory(VkResult result);
/// Throws MemoryError or DeviceError unless the result is a success.
void check(VkResult result, std::string_view action);

/// A structure of zeros, with its type set.
template <class Structure>
Structure blank(VkStructureType type) {
  Structure structure{};
  structure.sType = type;
  return structure;
}

/// Inserts a structure into the `pNext` chain of `head`.
template <class Head, class Link>
void chain(Head& head, Link& link) {
  link.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &link;
}

/// For the functions that are called once for a count, and again for the elements.
template <class Element, class Function, class... Leading>
std::vector<Element> enumerate(Function function, Leading... leading) {
  std::uint32_t count = 0;
  function(leading..., &count, nullptr);
  std::vector<Element> elements(count);
  function(leading..., &count, elements.data());
  elements.resize(count);
  return elements;
}

/// An object of a device, with the function that destroys it.
template <class Handle>
class Owned {
 public:
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned(VkDevice device, Destroy destroy) : device_(device), destroy_(destroy) {}
  Owned(Owned&& other) noexcept : device_(other.device_), destroy_(other.destroy_), handle_(other.handle_) {
    other.handle_ = VK_NULL_HANDLE;
  }
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    const runtime::DriverCall call;
    if (handle_ != VK_NULL_HANDLE) destroy_(device_, handle_, nullptr);
  }

  Handle get() const { return handle_; }

  /// Calls a function such as `vkCreateBuffer`.
  template <class Create, class Info>
  VkResult create(Create function, const Info& info) {
    Handle made = VK_NULL_HANDLE;
    const VkResult result = function(device_, &info, nullptr, &made);
    if (result == VK_SUCCESS) handle_ = made;
    return result;
  }

 private:
  VkDevice device_;
  Destroy destroy_;
  Handle handle_ = VK_NULL_HANDLE;
};

}  // namespace tenure::vulkan
