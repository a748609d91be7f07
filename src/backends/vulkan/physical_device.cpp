#include "backends/vulkan/physical_device.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/format.hpp"
#include "base/hash.hpp"
#include "compiler/ir/matrix.hpp"

namespace tenure::vulkan {
namespace {

constexpr std::int64_t preferred_subgroup_size = 32;

std::string_view bytes_of(const std::uint8_t (&uuid)[VK_UUID_SIZE]) {
  return {reinterpret_cast<const char*>(uuid), VK_UUID_SIZE};
}

/// All the structures that describe a device. Those of a missing extension stay zero.
class Survey {
 public:
  explicit Survey(VkPhysicalDevice handle) : handle_(handle) {
    vk()->GetPhysicalDeviceProperties2(handle, &properties_);
    if (version() < VK_API_VERSION_1_2) return;
    for (const auto& extension :
         enumerate<VkExtensionProperties>(vk()->EnumerateDeviceExtensionProperties, handle, nullptr))
      extensions_.emplace(extension.extensionName);

    chain(properties_, properties11_);
    chain(properties_, properties12_);
    chain(features_, features11_);
    chain(features_, features12_);
    if (extensions_.contains(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
      chain(properties_, subgroup_properties_);
      chain(features_, subgroup_features_);
    }
    if (extensions_.contains(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) chain(properties_, buffer_properties_);
    if (extensions_.contains(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME)) chain(properties_, import_properties_);
    if (extensions_.contains(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME)) chain(features_, atomic_features_);
    if (extensions_.contains(khr::cooperative_matrix_extension)) chain(features_, matrix_features_);
    if (extensions_.contains(khr::bfloat16_extension)) chain(features_, bfloat16_features_);
    vk()->GetPhysicalDeviceProperties2(handle, &properties_);
    vk()->GetPhysicalDeviceFeatures2(handle, &features_);
  }

  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  PhysicalDevice describe() const {
    const VkPhysicalDeviceProperties& own = properties_.properties;
    PhysicalDevice device;
    device.handle = handle_;
    device.properties = own;
    device.uuid = bytes_of(properties11_.deviceUUID);
    device.driver = formatted("{} {}, Vulkan {}.{}", properties12_.driverName, properties12_.driverInfo,
                              VK_API_VERSION_MAJOR(version()), VK_API_VERSION_MINOR(version()));
    device.pipeline_identity = formatted("{:x} {:x} {:x} {}", own.vendorID, own.deviceID, own.driverVersion,
                                         hash_bytes(bytes_of(own.pipelineCacheUUID)).hex());
    device.problem = problem();
    device.max_buffer_bytes = max_buffer_bytes();
    device.reports_budget = extensions_.contains(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
    device.calibrates_time = extensions_.contains(VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME);
    device.can_require_subgroup_size = can_require_subgroup_size();
    device.abilities = abilities();
    return device;
  }

  auto sort_key() const {
    static constexpr std::array order = {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                                         VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_OTHER};
    const VkPhysicalDeviceProperties& own = properties_.properties;
    return std::tuple(std::ranges::find(order, own.deviceType) - order.begin(), own.vendorID, own.deviceID,
                      std::string(bytes_of(properties11_.deviceUUID)), properties12_.driverID);
  }

 private:
  std::uint32_t version() const { return properties_.properties.apiVersion; }

  std::string problem() const {
    if (version() < VK_API_VERSION_1_2) return formatted("{} is older than Vulkan 1.2", name());
    const std::array<std::pair<const char*, VkBool32>, 8> needs = {{
        {"bufferDeviceAddress", features12_.bufferDeviceAddress},
        {"timelineSemaphore", features12_.timelineSemaphore},
        {"hostQueryReset", features12_.hostQueryReset},
        {"shaderInt8", features12_.shaderInt8},
        {"shaderInt16", features_.features.shaderInt16},
        {"shaderInt64", features_.features.shaderInt64},
        {"storageBuffer8BitAccess", features12_.storageBuffer8BitAccess},
        {"storageBuffer16BitAccess", features11_.storageBuffer16BitAccess},
    }};
    std::vector<std::string> missing;
    for (const auto& [feature, is_there] : needs) {
      if (is_there == VK_FALSE) missing.emplace_back(feature);
    }
    return missing.empty() ? "" : formatted("{} lacks {}", name(), joined(missing));
  }

  std::string_view name() const { return properties_.properties.deviceName; }

  VkDeviceSize max_buffer_bytes() const {
    return buffer_properties_.maxBufferSize != 0 ? buffer_properties_.maxBufferSize : VkDeviceSize{1} << 62;
  }

  /// Whether host memory is safe to import. Intel's kernel driver pins pages only when work is submitted, and a refusal
  /// then loses the device. NVIDIA's refuses all file-backed pages, and after a refusal its next allocations fail at
  /// random.
  bool can_import() const {
    const VkDeviceSize alignment = import_properties_.minImportedHostPointerAlignment;
    return alignment != 0 && alignment <= static_cast<VkDeviceSize>(::getpagesize()) &&
           properties12_.driverID != VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA &&
           properties12_.driverID != VK_DRIVER_ID_NVIDIA_PROPRIETARY;
  }

  bool can_require_subgroup_size() const {
    return subgroup_features_.subgroupSizeControl != VK_FALSE &&
           (subgroup_properties_.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  }

  void find_subgroups(Abilities& abilities) const {
    constexpr VkSubgroupFeatureFlags needed =
        VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT;
    if (subgroup_features_.computeFullSubgroups == VK_FALSE ||
        (properties11_.subgroupSupportedOperations & needed) != needed) {
      return;
    }
    abilities.shuffles = 1;
    abilities.subgroup_size = properties11_.subgroupSize;
    if (!can_require_subgroup_size()) return;
    abilities.subgroup_size = std::clamp<std::int64_t>(preferred_subgroup_size, subgroup_properties_.minSubgroupSize,
                                                       subgroup_properties_.maxSubgroupSize);
    abilities.group_size =
        std::min(abilities.group_size, abilities.subgroup_size * subgroup_properties_.maxComputeWorkgroupSubgroups);
  }

  void find_float_modes(Abilities& abilities) const {
    const VkPhysicalDeviceVulkan12Properties& own = properties12_;
    // On some devices, a mode can only be set for all widths at once.
    const auto offers = [](VkShaderFloatControlsIndependence independence, VkBool32 wanted, VkBool32 other) {
      return wanted != VK_FALSE && (independence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE || other != VK_FALSE);
    };
    abilities.float32_modes = {
        offers(own.denormBehaviorIndependence, own.shaderDenormPreserveFloat32, own.shaderDenormPreserveFloat64),
        own.shaderSignedZeroInfNanPreserveFloat32 != VK_FALSE,
        offers(own.roundingModeIndependence, own.shaderRoundingModeRTEFloat32, own.shaderRoundingModeRTEFloat64)};
    abilities.float64_modes = {
        offers(own.denormBehaviorIndependence, own.shaderDenormPreserveFloat64, own.shaderDenormPreserveFloat32),
        own.shaderSignedZeroInfNanPreserveFloat64 != VK_FALSE,
        offers(own.roundingModeIndependence, own.shaderRoundingModeRTEFloat64, own.shaderRoundingModeRTEFloat32)};
  }

  void find_matrices(Abilities& abilities) const {
    const auto list = vk()->GetPhysicalDeviceCooperativeMatrixPropertiesKHR;
    if (matrix_features_.cooperativeMatrix == VK_FALSE || list == nullptr || features12_.shaderFloat16 == VK_FALSE ||
        features12_.vulkanMemoryModelDeviceScope == VK_FALSE || abilities.shuffles == 0 ||
        abilities.subgroup_size != ir::fragment_items) {
      return;
    }
    const auto offered = enumerate<khr::CooperativeMatrixProperties>(list, handle_);
    const auto offers = [&](khr::Component factor, khr::Component sum, std::uint32_t depth) {
      return std::ranges::any_of(offered,
                                 [&](const khr::CooperativeMatrixProperties& each) {
                                   return each.MSize == ir::fragment_side && each.NSize == ir::fragment_side &&
                                          each.KSize == depth && each.AType == factor && each.BType == factor &&
                                          each.CType == sum && each.ResultType == sum &&
                                          each.saturatingAccumulation == VK_FALSE && each.scope == spv::ScopeSubgroup;
                                 })
                 ? 1
                 : 0;
    };
    abilities.float16_matrices = offers(khr::Component::Float16, khr::Component::Float32, 2 * ir::fragment_words);
    abilities.int8_matrices = offers(khr::Component::Int8, khr::Component::Int32, 4 * ir::fragment_words);
    if (bfloat16_features_.shaderBFloat16CooperativeMatrix != VK_FALSE)
      abilities.bfloat16_matrices = offers(khr::Component::Bfloat16, khr::Component::Float32, 2 * ir::fragment_words);
    // Beside matrix instructions, converting in software would take most of a kernel's time.
    const VkPhysicalDeviceVulkan12Properties& own = properties12_;
    const bool has_modes = own.shaderDenormPreserveFloat16 != VK_FALSE &&
                           own.shaderRoundingModeRTEFloat16 != VK_FALSE &&
                           own.shaderSignedZeroInfNanPreserveFloat16 != VK_FALSE &&
                           own.denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL &&
                           own.roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
    abilities.float16_conversions = has_modes ? 1 : 0;
  }

  Abilities abilities() const {
    const VkPhysicalDeviceLimits& limits = properties_.properties.limits;
    Abilities abilities;
    abilities.group_size = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
    abilities.group_count = limits.maxComputeWorkGroupCount[0];
    abilities.shared_bytes = limits.maxComputeSharedMemorySize;
    abilities.push_bytes = std::min(limits.maxPushConstantsSize, 256U);
    abilities.allocation_bytes = static_cast<std::int64_t>(
        std::min({properties11_.maxMemoryAllocationSize, max_buffer_bytes(), VkDeviceSize{1} << 62}));
    abilities.allocation_count = limits.maxMemoryAllocationCount;
    abilities.float64 = features_.features.shaderFloat64;
    abilities.int64_atomics = features12_.shaderBufferInt64Atomics;
    abilities.shared_int64_atomics = features12_.shaderSharedInt64Atomics;
    abilities.float32_atomic_add = atomic_features_.shaderBufferFloat32AtomicAdd;
    abilities.float64_atomic_add = atomic_features_.shaderBufferFloat64AtomicAdd;
    abilities.sparse_binding = features_.features.sparseBinding;
    abilities.imports = can_import() ? 1 : 0;
    abilities.limits_loops = properties12_.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
    find_subgroups(abilities);
    find_float_modes(abilities);
    find_matrices(abilities);
    return abilities;
  }

  VkPhysicalDevice handle_;
  std::set<std::string> extensions_;
  VkPhysicalDeviceProperties2 properties_ =
      blank<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  VkPhysicalDeviceVulkan11Properties properties11_ =
      blank<VkPhysicalDeviceVulkan11Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  VkPhysicalDeviceVulkan12Properties properties12_ =
      blank<VkPhysicalDeviceVulkan12Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  VkPhysicalDeviceSubgroupSizeControlPropertiesEXT subgroup_properties_ =
      blank<VkPhysicalDeviceSubgroupSizeControlPropertiesEXT>(
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT);
  VkPhysicalDeviceMaintenance4PropertiesKHR buffer_properties_ =
      blank<VkPhysicalDeviceMaintenance4PropertiesKHR>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR);
  VkPhysicalDeviceExternalMemoryHostPropertiesEXT import_properties_ =
      blank<VkPhysicalDeviceExternalMemoryHostPropertiesEXT>(
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT);
  VkPhysicalDeviceFeatures2 features_ = blank<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  VkPhysicalDeviceVulkan11Features features11_ =
      blank<VkPhysicalDeviceVulkan11Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  VkPhysicalDeviceVulkan12Features features12_ =
      blank<VkPhysicalDeviceVulkan12Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroup_features_ =
      blank<VkPhysicalDeviceSubgroupSizeControlFeaturesEXT>(
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT);
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_features_ = blank<VkPhysicalDeviceShaderAtomicFloatFeaturesEXT>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
  khr::CooperativeMatrixFeatures matrix_features_;
  khr::Bfloat16Features bfloat16_features_;
};

std::vector<PhysicalDevice> survey_all() {
  using Key = decltype(std::declval<Survey>().sort_key());
  std::vector<std::pair<Key, PhysicalDevice>> found;
  for (VkPhysicalDevice handle : enumerate<VkPhysicalDevice>(vk()->EnumeratePhysicalDevices, vk()->instance)) {
    const Survey survey(handle);
    found.emplace_back(survey.sort_key(), survey.describe());
  }
  std::ranges::stable_sort(found, {}, [](const auto& entry) { return entry.first; });
  std::vector<PhysicalDevice> devices;
  devices.reserve(found.size());
  for (auto& [key, device] : found) devices.push_back(std::move(device));
  return devices;
}

}  // namespace

const std::vector<PhysicalDevice>& physical_devices() {
  // Never destroyed: other threads may use a device while the process exits.
  static const auto& devices = *new std::vector<PhysicalDevice>(survey_all());
  return devices;
}

}  // namespace tenure::vulkan
