#pragma once

#include "backends/vulkan/physical_device.hpp"
#include "runtime/work_count.hpp"

// A driver's watchdog resets a GPU whose submission runs for too long: 2 s on AMD's. Vulkan tells neither that time nor
// a device's speed, so work is timed as if it ran on one of the slowest GPUs of its type.

namespace tenure::vulkan {

double slowest_kernel_seconds(const PhysicalDevice& device, const runtime::KernelCost& cost, bool uses_float64);
double slowest_copy_seconds(std::size_t size_bytes);

}  // namespace tenure::vulkan
