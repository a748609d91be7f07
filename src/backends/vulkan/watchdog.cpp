#include "backends/vulkan/watchdog.hpp"

#include <algorithm>

namespace tenure::vulkan {
namespace {

struct SlowestRates {
  double bytes_per_second;
  double operations_per_second;
};

/// Half of what the makers state for a Radeon RX 550, and less than that for the smallest integrated GPUs.
constexpr SlowestRates discrete_rates = {5e10, 6e11};
constexpr SlowestRates other_rates = {1e10, 1e11};
/// Such GPUs compute `float64` at a sixteenth of the rate of `float32`.
constexpr double float64_slowdown = 16;
/// Four lanes of PCIe 3.0 carry 3.9 GB/s at most.
constexpr double bus_bytes_per_second = 2e9;

}  // namespace

double slowest_kernel_seconds(const PhysicalDevice& device, const runtime::KernelCost& cost, bool uses_float64) {
  const bool is_discrete = device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  const SlowestRates& rates = is_discrete ? discrete_rates : other_rates;
  return std::max(cost.traffic_bytes / rates.bytes_per_second,
                  cost.operations * (uses_float64 ? float64_slowdown : 1) / rates.operations_per_second);
}

double slowest_copy_seconds(std::size_t size_bytes) { return static_cast<double>(size_bytes) / bus_bytes_per_second; }

}  // namespace tenure::vulkan
