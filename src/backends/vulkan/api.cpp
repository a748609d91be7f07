#include "backends/vulkan/api.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/vendor_library.hpp"

namespace tenure::vulkan {
namespace {

constexpr std::string_view remedy = "install libvulkan1, and a driver such as mesa-vulkan-drivers";

std::string meaning_of(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "the device is out of memory";
    case VK_ERROR_TOO_MANY_OBJECTS: return "the device has too many objects";
    case VK_ERROR_DEVICE_LOST: return "the device is lost";
    case VK_ERROR_INITIALIZATION_FAILED: return "the driver failed to initialise it";
    default: return formatted("VkResult {}", static_cast<int>(result));
  }
}

VkBool32 complain(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/, VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                  const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user_data*/) {
  std::fprintf(stderr, "tenure: Vulkan validation: %s\n", data->pMessage);
  std::abort();
}

template <class Function>
Function find(PFN_vkGetInstanceProcAddr lookup, VkInstance instance, const char* name) {
  return reinterpret_cast<Function>(lookup(instance, name));
}

VkInstance create_instance(PFN_vkGetInstanceProcAddr lookup, bool validates) {
  auto application = blank<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pEngineName = "Tenure";
  application.apiVersion = VK_API_VERSION_1_2;
  auto info = blank<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;

  const char* layer = "VK_LAYER_KHRONOS_validation";
  const std::array extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  const VkValidationFeatureEnableEXT enabled = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  // The layer's cache would let a shader module skip validation.
  const VkValidationFeatureDisableEXT disabled = VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT;
  VkValidationFeaturesEXT features{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1, &enabled, 1, &disabled};
  if (validates) {
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &layer;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
    chain(info, features);
  }

  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = find<PFN_vkCreateInstance>(lookup, nullptr, "vkCreateInstance")(&info, nullptr, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) fail<DeviceError>("the Vulkan loader found no driver; {}", remedy);
  if (result == VK_ERROR_LAYER_NOT_PRESENT)
    fail<DeviceError>("TENURE_VULKAN_VALIDATE needs the validation layer; install vulkan-validationlayers");
  if (result != VK_SUCCESS) fail<DeviceError>("Vulkan cannot start: {}", meaning_of(result));
  return instance;
}

void listen_to_validation(PFN_vkGetInstanceProcAddr lookup, VkInstance instance) {
  auto info = blank<VkDebugUtilsMessengerCreateInfoEXT>(VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
  info.messageSeverity =
      VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT;
  info.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT;
  info.pfnUserCallback = complain;
  const auto create = find<PFN_vkCreateDebugUtilsMessengerEXT>(lookup, instance, "vkCreateDebugUtilsMessengerEXT");
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  check(create(instance, &info, nullptr, &messenger), "listen to the validation layer");
}

Api load() {
  const VendorLibrary loader("the Vulkan loader", {"libvulkan.so.1"}, remedy);
  const PFN_vkGetInstanceProcAddr lookup = loader["vkGetInstanceProcAddr"];
  const bool validates = environment_flag("TENURE_VULKAN_VALIDATE");
  Api api;
  api.instance = create_instance(lookup, validates);
  if (validates) listen_to_validation(lookup, api.instance);
#define TENURE_VULKAN_FIND(name) api.name = find<PFN_vk##name>(lookup, api.instance, "vk" #name);
  TENURE_VULKAN_FUNCTIONS(TENURE_VULKAN_FIND)
#undef TENURE_VULKAN_FIND
  api.GetPhysicalDeviceCooperativeMatrixPropertiesKHR = find<khr::GetCooperativeMatrixProperties>(
      lookup, api.instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  if (api.WaitSemaphores == nullptr) fail<DeviceError>("the Vulkan loader is older than 1.2; {}", remedy);
  return api;
}

}  // namespace

const Api& Api::get() {
  static const Api api = load();
  return api;
}

bool is_out_of_memory(VkResult result) {
  return result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
         result == VK_ERROR_TOO_MANY_OBJECTS;
}

void check(VkResult result, std::string_view action) {
  if (is_out_of_memory(result)) fail<MemoryError>("vulkan: could not {}: {}", action, meaning_of(result));
  if (result < 0) fail<DeviceError>("vulkan: could not {}: {}", action, meaning_of(result));
}

}  // namespace tenure::vulkan
