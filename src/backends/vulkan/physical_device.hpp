#pragma once

#include <string>
#include <vector>

#include "backends/vulkan/abilities.hpp"
#include "backends/vulkan/api.hpp"

// Queries the Vulkan drivers, and returns their devices with their limits and features, in a stable order.

namespace tenure::vulkan {

/// What the driver reports about a device before it is started.
struct PhysicalDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  std::string uuid;
  std::string driver;
  /// Distinguishes one driver's compiled pipelines from another's in the cache.
  std::string pipeline_identity;
  /// Why Tenure cannot use it; empty if it can.
  std::string problem;
  Abilities abilities;
  /// The largest size of any buffer, even a sparse one.
  std::uint64_t max_buffer_bytes = 0;
  bool reports_budget = false;
  /// Whether timestamps of different submissions and queues can be made to share one clock.
  bool calibrates_time = false;
  /// Whether a pipeline may request a subgroup size. Many devices have only one size.
  bool can_require_subgroup_size = false;

  bool is_software() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }
};

/// Discrete, integrated, other and then software devices; within each by vendor, model and UUID.
const std::vector<PhysicalDevice>& physical_devices();

}  // namespace tenure::vulkan
