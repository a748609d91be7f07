#pragma once

#include "backends/vulkan/physical_device.hpp"
#include "runtime/work_count.hpp"

// Takes the cost of a kernel or a copy, and returns a pessimistic estimate of its run time. A driver's watchdog resets
// a GPU whose submission runs for too long: 2 s on AMD's. Vulkan reports neither that limit nor a device's speed, so
// work is timed as if it ran on one of the slowest GPUs of its type.

namespace tenure::vulkan {

double slowest_kernel_seconds(const PhysicalDevice& device, const runtime::KernelCost& cost, bool uses_float64);
double slowest_copy_seconds(std::size_t size_bytes);

}  // namespace tenure::vulkan
