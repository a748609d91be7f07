#pragma once

#include <memory>

#include "backends/vulkan/visibility.hpp"
#include "runtime/backend.hpp"

// The Vulkan back end: takes a device's index, and returns a back end that emits lowered kernels as SPIR-V and runs
// them.

namespace tenure::vulkan {

/// Loads the drivers. Throws DeviceError if there is none, or no device.
int count_devices();
/// See visibility.hpp. Asking does not start the device.
std::string why_only_by_name(int index);

std::unique_ptr<runtime::Backend> make_backend(int index, CudaUuids cuda_uuids);

}  // namespace tenure::vulkan
