// Stands in front of the Vulkan loader, and reports every device as a GPU of the type that DISGUISE names:
// "discrete" or "integrated".

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

namespace {

PFN_vkGetPhysicalDeviceProperties describe = nullptr;
PFN_vkGetPhysicalDeviceProperties2 describe_fully = nullptr;

VkPhysicalDeviceType disguise() {
  const char* type = std::getenv("DISGUISE");
  const bool is_discrete = type != nullptr && std::strcmp(type, "discrete") == 0;
  return is_discrete ? VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU : VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

void describe_in_disguise(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  describe(device, properties);
  properties->deviceType = disguise();
}

void describe_fully_in_disguise(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
  describe_fully(device, properties);
  properties->properties.deviceType = disguise();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  static const auto lookup = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      ::dlsym(::dlopen(REAL_LOADER, RTLD_NOW | RTLD_DEEPBIND), "vkGetInstanceProcAddr"));
  if (std::strcmp(name, "vkGetPhysicalDeviceProperties2") == 0) {
    describe_fully = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(lookup(instance, name));
    return reinterpret_cast<PFN_vkVoidFunction>(describe_fully_in_disguise);
  }
  if (std::strcmp(name, "vkGetPhysicalDeviceProperties") != 0) return lookup(instance, name);
  describe = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties>(lookup(instance, name));
  return reinterpret_cast<PFN_vkVoidFunction>(describe_in_disguise);
}
