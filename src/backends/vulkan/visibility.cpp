#include "backends/vulkan/visibility.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"

namespace tenure::vulkan {
namespace {

constexpr std::uint32_t amd_vendor_id = 0x1002;
constexpr std::uint32_t nvidia_vendor_id = 0x10de;

constexpr const char* cuda_variable = "CUDA_VISIBLE_DEVICES";
/// AMD's runtime honours all of them.
constexpr std::array hiding_variables = {cuda_variable, "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"};

/// A variable that is set to the empty string counts as set.
bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

/// A list ends at its first entry that is neither a number nor a UUID, such as "-1" or Slurm's "NoDevFiles".
bool hides_every_gpu(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr) return false;
  const std::string_view list = value;
  return list.find_first_of("0123456789") != 0 && !list.starts_with("GPU-") && !list.starts_with("MIG-");
}

bool cuda_shows(const PhysicalDevice& device, CudaUuids cuda_uuids) {
  try {
    return std::ranges::count(cuda_uuids(), device.uuid) > 0;
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace

void check_not_hidden(const PhysicalDevice& device, CudaUuids cuda_uuids) {
  const std::uint32_t vendor = device.properties.vendorID;
  if (vendor == nvidia_vendor_id && is_set(cuda_variable) && !cuda_shows(device, cuda_uuids))
    fail<DeviceError>("{} hides it", cuda_variable);
  for (const char* variable : hiding_variables) {
    if (vendor == amd_vendor_id && hides_every_gpu(variable)) fail<DeviceError>("{} hides it", variable);
  }
}

std::string why_only_by_name(const PhysicalDevice& device) {
  if (device.is_software()) return "it is a software device";
  const auto is_hardware = [](const PhysicalDevice& each) { return !each.is_software(); };
  const bool is_only_gpu = std::ranges::count_if(physical_devices(), is_hardware) == 1;
  for (const char* variable : hiding_variables) {
    // Vulkan numbers GPUs differently from CUDA and HIP, so with several GPUs it is not known which one a variable
    // means.
    if (hides_every_gpu(variable) || (is_set(variable) && !is_only_gpu)) return formatted("{} may hide it", variable);
  }
  return "";
}

}  // namespace tenure::vulkan
