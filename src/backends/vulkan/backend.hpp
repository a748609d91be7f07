#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace tenure::vulkan {

/// Loads the drivers. Throws DeviceError if there is none, or no device.
int count_devices();
/// Whether the device runs on the host's processors. Asking does not start it.
bool is_software(int index);

std::unique_ptr<runtime::Backend> make_backend(int index);

}  // namespace tenure::vulkan
