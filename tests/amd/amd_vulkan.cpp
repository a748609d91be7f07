// Stands in front of the Vulkan loader, and joins two devices into one AMD GPU that compiles kernels but runs none.
// RADV's null device gives the properties and the features, and compiles. It has no memory and cannot submit, so
// lavapipe does the rest. Dispatches are dropped.
//
// Each module is written to the folder that TENURE_TEST_MODULES names, as `*.unfinished`, and is renamed to `*.spv`
// once it has compiled. So one that is refused, or that crashes the compiler, is left there in whichever process.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "backends/vulkan/trial_samples.hpp"

/// The loader's own function.
#define REAL(name) reinterpret_cast<PFN_##name>(real_function(#name))

namespace {

using tenure::vulkan::trial_edge_cases;
using tenure::vulkan::TrialSamples;

VkInstance the_instance = VK_NULL_HANDLE;
VkPhysicalDevice amd = VK_NULL_HANDLE;
VkPhysicalDevice lavapipe = VK_NULL_HANDLE;
VkDevice amd_device = VK_NULL_HANDLE;

std::mutex buffer_mutex;
std::map<VkBuffer, VkBufferUsageFlags> buffer_usages;

/// What this thread is compiling.
thread_local std::string unfinished_path;
thread_local std::string finished_path;

/// The first dispatch on a new device is the arithmetic trial, and follows the upload of its samples.
thread_local bool awaits_trial = false;
thread_local std::pair<VkBuffer, VkDeviceSize> last_copied_to;

[[noreturn]] void give_up(const char* reason) {
  std::fprintf(stderr, "amd_vulkan: %s\n", reason);
  std::abort();
}

PFN_vkVoidFunction real_function(const char* name) {
  static const auto lookup = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      ::dlsym(::dlopen(REAL_LOADER, RTLD_NOW | RTLD_DEEPBIND), "vkGetInstanceProcAddr"));
  return lookup(the_instance, name);
}

// The two devices.

VkResult list_devices(VkInstance instance, std::uint32_t* count, VkPhysicalDevice* devices) {
  std::vector<VkPhysicalDevice> all(16);
  auto found = static_cast<std::uint32_t>(all.size());
  if (REAL(vkEnumeratePhysicalDevices)(instance, &found, all.data()) != VK_SUCCESS) found = 0;
  all.resize(found);
  for (VkPhysicalDevice device : all) {
    VkPhysicalDeviceProperties properties{};
    REAL(vkGetPhysicalDeviceProperties)(device, &properties);
    if (std::string_view(properties.deviceName).starts_with("Null hardware (RADV")) amd = device;
    if (properties.vendorID == VK_VENDOR_ID_MESA) lavapipe = device;
  }
  if (amd == VK_NULL_HANDLE) give_up("RADV's null device is missing");
  if (lavapipe == VK_NULL_HANDLE) give_up("lavapipe is missing");
  *count = 1;
  if (devices != nullptr) *devices = amd;
  return VK_SUCCESS;
}

/// Leaves out the extensions that concern memory and time, which lavapipe would have to serve.
VkResult list_extensions(VkPhysicalDevice device, const char* layer, std::uint32_t* count,
                         VkExtensionProperties* extensions) {
  const VkResult result = REAL(vkEnumerateDeviceExtensionProperties)(device, layer, count, extensions);
  if (extensions == nullptr) return result;
  const auto is_left_out = [](const VkExtensionProperties& extension) {
    const std::string_view name = extension.extensionName;
    return name == VK_EXT_MEMORY_BUDGET_EXTENSION_NAME || name == VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME ||
           name == VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
  };
  *count = static_cast<std::uint32_t>(std::remove_if(extensions, extensions + *count, is_left_out) - extensions);
  return result;
}

void list_queues(VkPhysicalDevice /*device*/, std::uint32_t* count, VkQueueFamilyProperties* families) {
  REAL(vkGetPhysicalDeviceQueueFamilyProperties)(lavapipe, count, families);
}

void describe_memory(VkPhysicalDevice /*device*/, VkPhysicalDeviceMemoryProperties2* properties) {
  REAL(vkGetPhysicalDeviceMemoryProperties2)(lavapipe, properties);
}

/// The caller gets lavapipe's. Its one queue is the first of the first family, which the null device has too.
VkResult create_devices(VkPhysicalDevice /*device*/, const VkDeviceCreateInfo* info,
                        const VkAllocationCallbacks* callbacks, VkDevice* made) {
  if (amd_device == VK_NULL_HANDLE && REAL(vkCreateDevice)(amd, info, callbacks, &amd_device) != VK_SUCCESS)
    give_up("the null device did not start");
  VkPhysicalDeviceVulkan12Features features{};
  features.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  features.bufferDeviceAddress = features.timelineSemaphore = features.hostQueryReset = VK_TRUE;
  VkDeviceCreateInfo plain = *info;
  plain.pNext = &features;
  plain.enabledExtensionCount = 0;
  plain.pEnabledFeatures = nullptr;
  awaits_trial = true;
  return REAL(vkCreateDevice)(lavapipe, &plain, callbacks, made);
}

// Compiling.

VkResult create_module(VkDevice /*device*/, const VkShaderModuleCreateInfo* info,
                       const VkAllocationCallbacks* callbacks, VkShaderModule* made) {
  const char* folder = std::getenv("TENURE_TEST_MODULES");
  if (folder == nullptr) give_up("TENURE_TEST_MODULES is not set");
  const std::string_view code(reinterpret_cast<const char*>(info->pCode), info->codeSize);
  const std::string stem = std::string(folder) + "/" + std::to_string(std::hash<std::string_view>()(code));
  finished_path = stem + ".spv";
  unfinished_path = stem + "-" + std::to_string(::gettid()) + ".unfinished";
  if (!(std::ofstream(unfinished_path, std::ios::binary) << code)) give_up("a module could not be written");
  return REAL(vkCreateShaderModule)(amd_device, info, callbacks, made);
}

VkResult create_pipelines(VkDevice /*device*/, VkPipelineCache cache, std::uint32_t count,
                          const VkComputePipelineCreateInfo* infos, const VkAllocationCallbacks* callbacks,
                          VkPipeline* made) {
  const VkResult result = REAL(vkCreateComputePipelines)(amd_device, cache, count, infos, callbacks, made);
  if (result == VK_SUCCESS) std::rename(unfinished_path.c_str(), finished_path.c_str());
  return result;
}

// Commands.

VkResult create_buffer(VkDevice device, const VkBufferCreateInfo* info, const VkAllocationCallbacks* callbacks,
                       VkBuffer* made) {
  const VkResult result = REAL(vkCreateBuffer)(device, info, callbacks, made);
  const std::lock_guard lock(buffer_mutex);
  if (result == VK_SUCCESS) buffer_usages[*made] = info->usage;
  return result;
}

bool is_on_host(VkBuffer buffer) {
  const std::lock_guard lock(buffer_mutex);
  return (buffer_usages.at(buffer) & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT) == 0;
}

/// A download of a few words may be a count that decides a shape. It gives ones, so that the kernels that follow are
/// compiled too, and the same ones in every run.
void copy(VkCommandBuffer commands, VkBuffer from, VkBuffer to, std::uint32_t count, const VkBufferCopy* regions) {
  static constexpr std::array<std::int64_t, 4> ones = {1, 1, 1, 1};
  last_copied_to = {to, regions->dstOffset};
  if (regions->size <= sizeof ones && (regions->size | regions->dstOffset) % 4 == 0 && is_on_host(to))
    return REAL(vkCmdUpdateBuffer)(commands, to, regions->dstOffset, regions->size, ones.data());
  REAL(vkCmdCopyBuffer)(commands, from, to, count, regions);
}

/// Gives the results of exact arithmetic, so that TENURE_VULKAN_LIMITS can take away just what a family lacks.
void answer_trial(VkCommandBuffer commands) {
  const auto samples = std::make_unique<TrialSamples>();
  samples->wide.fill({1, 1, 1, 1, 0, 0});
  for (std::size_t at = 0; at < samples->narrow.size(); ++at)
    samples->narrow[at] = {1, 1, 1, 1, 0, 1 / std::sqrt(trial_edge_cases[at % trial_edge_cases.size()])};
  const auto [buffer, offset_bytes] = last_copied_to;
  const auto update = REAL(vkCmdUpdateBuffer);
  update(commands, buffer, offset_bytes, sizeof samples->narrow, &samples->narrow);
  update(commands, buffer, offset_bytes + sizeof samples->narrow, sizeof samples->wide, &samples->wide);
}

void dispatch(VkCommandBuffer commands, std::uint32_t /*x*/, std::uint32_t /*y*/, std::uint32_t /*z*/) {
  if (std::exchange(awaits_trial, false)) answer_trial(commands);
}

void bind_nothing(VkCommandBuffer, VkPipelineBindPoint, VkPipeline) {}
void push_nothing(VkCommandBuffer, VkPipelineLayout, VkShaderStageFlags, std::uint32_t, std::uint32_t, const void*) {}

template <class Function>
PFN_vkVoidFunction erased(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

#define REPLACE(name, function) \
  { #name, erased < PFN_##name>(function) }
#define ON_AMD(name) REPLACE(name, [](VkDevice, auto... arguments) { return REAL(name)(amd_device, arguments...); })

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  static const std::map<std::string_view, PFN_vkVoidFunction> replacements = {
      REPLACE(vkEnumeratePhysicalDevices, list_devices),
      REPLACE(vkEnumerateDeviceExtensionProperties, list_extensions),
      REPLACE(vkGetPhysicalDeviceQueueFamilyProperties, list_queues),
      REPLACE(vkGetPhysicalDeviceMemoryProperties2, describe_memory),
      REPLACE(vkCreateDevice, create_devices),
      REPLACE(vkCreateShaderModule, create_module),
      REPLACE(vkCreateComputePipelines, create_pipelines),
      REPLACE(vkCreateBuffer, create_buffer),
      REPLACE(vkCmdCopyBuffer, copy),
      REPLACE(vkCmdDispatch, dispatch),
      REPLACE(vkCmdBindPipeline, bind_nothing),
      REPLACE(vkCmdPushConstants, push_nothing),
      ON_AMD(vkDestroyShaderModule),
      ON_AMD(vkCreatePipelineLayout),
      ON_AMD(vkDestroyPipelineLayout),
      ON_AMD(vkCreatePipelineCache),
      ON_AMD(vkDestroyPipelineCache),
      ON_AMD(vkGetPipelineCacheData),
      ON_AMD(vkDestroyPipeline),
  };
  the_instance = instance;
  const auto found = replacements.find(name);
  return found != replacements.end() ? found->second : real_function(name);
}
