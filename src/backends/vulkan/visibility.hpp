#pragma once

#include <string>
#include <vector>

#include "backends/vulkan/physical_device.hpp"

// Users and job schedulers hide GPUs with CUDA_VISIBLE_DEVICES and its kin. Vulkan's drivers ignore those variables.

namespace tenure::vulkan {

/// Gives the UUIDs of the GPUs that CUDA's driver shows. It may throw DeviceError.
using CudaUuids = std::vector<std::string> (*)();

/// Throws DeviceError if a variable that the device's vendor honours hides it.
void check_not_hidden(const PhysicalDevice& device, CudaUuids cuda_uuids);

/// Why the device must not be picked unasked; empty if nothing that is known before it starts speaks against that.
std::string why_only_by_name(const PhysicalDevice& device);

}  // namespace tenure::vulkan
