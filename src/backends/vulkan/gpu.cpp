#include "backends/vulkan/gpu.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "base/error.hpp"

namespace tenure::vulkan {
namespace {

/// Few queues are created, because each one lengthens the device's start-up.
constexpr std::uint32_t max_kernel_engines = 4;
constexpr std::uint32_t max_copy_engines = 2;

/// A queue family that supports timestamps, and has all the flags of `wanted` and none of `unwanted`.
std::optional<std::uint32_t> find_family(const std::vector<VkQueueFamilyProperties>& families, VkQueueFlags wanted,
                                         VkQueueFlags unwanted) {
  for (std::uint32_t family = 0; family < families.size(); ++family) {
    if ((families[family].queueFlags & (wanted | unwanted)) == wanted && families[family].timestampValidBits > 0)
      return family;
  }
  return std::nullopt;
}

VkBool32 flag(std::int64_t ability) { return ability != 0 ? VK_TRUE : VK_FALSE; }

}  // namespace

Gpu::Gpu(const PhysicalDevice& physical, const Abilities& abilities) : physical_(physical) {
  plan_engines(abilities);
  create_device(abilities);
  std::map<std::uint32_t, std::uint32_t> taken;
  for (Engine& engine : engines_) vk()->GetDeviceQueue(handle(), engine.family, taken[engine.family]++, &engine.handle);
}

void Gpu::plan_engines(const Abilities& abilities) {
  const auto all = enumerate<VkQueueFamilyProperties>(vk()->GetPhysicalDeviceQueueFamilyProperties, physical_.handle);
  const auto add = [&](std::uint32_t family, std::uint32_t most) {
    families_.push_back(family);
    for (std::uint32_t index = 0; index < std::min(most, all[family].queueCount); ++index) {
      engines_.emplace_back().family = family;
      engines_.back().properties = all[family];
    }
  };
  // Prefer a family without graphics, so that long kernels do not stall the display.
  std::optional<std::uint32_t> for_kernels = find_family(all, VK_QUEUE_COMPUTE_BIT, VK_QUEUE_GRAPHICS_BIT);
  if (!for_kernels) for_kernels = find_family(all, VK_QUEUE_COMPUTE_BIT, 0);
  if (!for_kernels) fail<DeviceError>("{} has no compute queue with timestamps", physical_.properties.deviceName);
  add(*for_kernels, max_kernel_engines);
  kernel_engines_ = engines_.size();

  // Excluding these flags leaves out the video families, which can copy too.
  constexpr VkQueueFlags others =
      ~VkQueueFlags{VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT};
  if (const auto for_copies = find_family(all, VK_QUEUE_TRANSFER_BIT, others)) add(*for_copies, max_copy_engines);
  copy_engines_ = engines_.size() - kernel_engines_;

  for (std::uint32_t family = 0; family < all.size() && abilities.sparse_binding != 0 && !sparse_engine(); ++family) {
    if ((all[family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0) add(family, 1);
  }
}

void Gpu::create_device(const Abilities& abilities) {
  std::array<float, std::max(max_kernel_engines, max_copy_engines)> priorities{};
  priorities.fill(0.5F);
  std::vector<VkDeviceQueueCreateInfo> queues;
  for (const std::uint32_t family : families_) {
    const auto count = static_cast<std::uint32_t>(std::ranges::count(engines_, family, &Engine::family));
    queues.push_back({VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, count, priorities.data()});
  }

  auto info = blank<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  VkPhysicalDeviceFeatures features{};
  features.shaderInt16 = features.shaderInt64 = VK_TRUE;
  features.shaderFloat64 = flag(abilities.float64);
  features.sparseBinding = flag(abilities.sparse_binding);
  auto features11 = blank<VkPhysicalDeviceVulkan11Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  features11.storageBuffer16BitAccess = VK_TRUE;
  chain(info, features11);
  auto features12 = blank<VkPhysicalDeviceVulkan12Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  features12.bufferDeviceAddress = features12.timelineSemaphore = features12.hostQueryReset = VK_TRUE;
  features12.shaderInt8 = features12.storageBuffer8BitAccess = VK_TRUE;
  features12.shaderBufferInt64Atomics = flag(abilities.int64_atomics);
  features12.shaderSharedInt64Atomics = flag(abilities.shared_int64_atomics);
  features12.shaderFloat16 = flag(abilities.float16_matrices | abilities.float16_conversions);
  features12.vulkanMemoryModel = features12.vulkanMemoryModelDeviceScope =
      abilities.has_matrices() ? VK_TRUE : VK_FALSE;
  chain(info, features12);

  std::vector<const char*> extensions;
  auto subgroups = blank<VkPhysicalDeviceSubgroupSizeControlFeaturesEXT>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT);
  if (abilities.shuffles != 0) {
    subgroups.subgroupSizeControl = physical_.can_require_subgroup_size ? VK_TRUE : VK_FALSE;
    subgroups.computeFullSubgroups = VK_TRUE;
    chain(info, subgroups);
    extensions.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  }
  auto atomics = blank<VkPhysicalDeviceShaderAtomicFloatFeaturesEXT>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
  if (abilities.float32_atomic_add != 0 || abilities.float64_atomic_add != 0) {
    atomics.shaderBufferFloat32AtomicAdd = flag(abilities.float32_atomic_add);
    atomics.shaderBufferFloat64AtomicAdd = flag(abilities.float64_atomic_add);
    chain(info, atomics);
    extensions.push_back(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
  }
  khr::CooperativeMatrixFeatures matrices{.cooperativeMatrix = VK_TRUE};
  if (abilities.has_matrices()) {
    chain(info, matrices);
    extensions.push_back(khr::cooperative_matrix_extension);
  }
  khr::Bfloat16Features bfloat16s{.shaderBFloat16Type = VK_TRUE, .shaderBFloat16CooperativeMatrix = VK_TRUE};
  if (abilities.has_matrices() && abilities.bfloat16_matrices != 0) {
    chain(info, bfloat16s);
    extensions.push_back(khr::bfloat16_extension);
  }
  if (abilities.imports != 0) extensions.push_back(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  if (physical_.reports_budget) extensions.push_back(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
  if (physical_.calibrates_time) extensions.push_back(VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME);

  info.queueCreateInfoCount = queues.size();
  info.pQueueCreateInfos = queues.data();
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  info.pEnabledFeatures = &features;
  VkDevice device = VK_NULL_HANDLE;
  check(vk()->CreateDevice(physical_.handle, &info, nullptr, &device), "start the device");
  device_.reset(device);
}

int Gpu::timestamp_bits() const {
  return static_cast<int>(std::min(engines_.front().properties.timestampValidBits,
                                   engines_[kernel_engines_ + copy_engines_ - 1].properties.timestampValidBits));
}

Engine& Gpu::engine_for(runtime::QueueUse use) {
  if (use == runtime::QueueUse::Copies && copy_engines_ > 0)
    return engines_[kernel_engines_ + copy_streams_++ % copy_engines_];
  return engines_[kernel_streams_++ % kernel_engines_];
}

Engine* Gpu::sparse_engine() {
  // The last is the least likely to be busy with kernels.
  for (auto engine = engines_.rbegin(); engine != engines_.rend(); ++engine) {
    if ((engine->properties.queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0) return &*engine;
  }
  return nullptr;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only loading the API can throw, and it is loaded by now.
void Gpu::wait_idle() noexcept {
  for (const Engine& engine : engines_) vk()->QueueWaitIdle(engine.handle);
}

void Gpu::check_work(VkResult result, std::string_view action) {
  if (result >= 0) return;
  // Once the failure is recorded, memory is freed without waiting. After any error but a lost device, earlier work is
  // still running, so wait for it first.
  std::vector<std::unique_lock<std::mutex>> locks;
  if (result != VK_ERROR_DEVICE_LOST) {
    for (Engine& engine : engines_) locks.emplace_back(engine.mutex);
    wait_idle();
  }
  failure_ = result;
  if (has_cut_loop_) check_not_lost();
  fail<DeviceError>("vulkan: could not {} (VkResult {}), and the device is lost", action, static_cast<int>(result));
}

void Gpu::check_not_lost() const {
  if (failure_ == VK_SUCCESS) return;
  if (has_cut_loop_)
    fail<DeviceError>("vulkan: the device is lost, since lavapipe cut a kernel's loops short at 65,535 trips");
  fail<DeviceError>("vulkan: the device is lost (VkResult {})", static_cast<int>(failure_));
}

void Gpu::check_loops() {
  if (loop_alarm_ == nullptr || loop_alarm_->is_raised == 0) return;
  has_cut_loop_ = true;
  check_work(VK_ERROR_UNKNOWN, "finish its work");
}

}  // namespace tenure::vulkan
