#pragma once

#include <string>
#include <vector>

#include "backends/vulkan/physical_device.hpp"

// Users and job schedulers hide GPUs with CUDA_VISIBLE_DEVICES and similar variables, which Vulkan's drivers ignore.
// These functions take a device, and decide whether the variables hide it.

namespace tenure::vulkan {

/// Gives the UUIDs of the GPUs that CUDA's driver shows. It may throw DeviceError.
using CudaUuids = std::vector<std::string> (*)();

/// Throws DeviceError if a variable that the device's vendor honours hides it.
void check_not_hidden(const PhysicalDevice& device, CudaUuids cuda_uuids);

/// Why the device may be used only when it is named; empty if no reason is known before it starts.
std::string why_only_by_name(const PhysicalDevice& device);

}  // namespace tenure::vulkan
