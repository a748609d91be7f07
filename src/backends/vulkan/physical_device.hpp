#pragma once

#include <string>
#include <vector>

#include "backends/vulkan/abilities.hpp"
#include "backends/vulkan/api.hpp"

namespace tenure::vulkan {

/// What the driver says of a device, before that is started.
struct PhysicalDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  std::string uuid;
  std::string driver;
  /// What tells the compiled pipelines of one driver from those of another.
  std::string pipeline_identity;
  /// Why Tenure cannot use it; empty if it can.
  std::string problem;
  Abilities abilities;
  /// Of any buffer, even a sparse one.
  std::uint64_t max_buffer_bytes = 0;
  bool reports_budget = false;
  /// Whether timestamps of different submissions and queues can be made to share one clock.
  bool calibrates_time = false;
  /// Needed to ask for the subgroup size, which many devices have only one of.
  bool can_require_subgroup_size = false;

  bool is_software() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }
};

/// Discrete, integrated, other and then software devices; within each by vendor, model and UUID.
const std::vector<PhysicalDevice>& physical_devices();

}  // namespace tenure::vulkan
