#include "backends/vulkan/pipeline.hpp"

#include <algorithm>
#include <cstring>

#include "backends/vulkan/spirv_emitter.hpp"
#include "base/error.hpp"

namespace tenure::vulkan {
namespace {

/// A cached binary starts with the size of its SPIR-V module, in this type.
using ModuleSize = std::uint64_t;

}  // namespace

PipelineMaker::PipelineMaker(Gpu& gpu, const Abilities& abilities)
    : gpu_(gpu), abilities_(abilities), layout_(gpu.handle(), vk()->DestroyPipelineLayout) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  static_cast<std::uint32_t>(abilities.push_bytes / 8 * 8)};
  auto info = blank<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
  info.pushConstantRangeCount = 1;
  info.pPushConstantRanges = &range;
  check(layout_.create(vk()->CreatePipelineLayout, info), "create a pipeline layout");
}

Owned<VkPipelineCache> PipelineMaker::make_cache(std::string_view data) const {
  const VkPipelineCacheCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, nullptr, 0, data.size(),
                                       data.data()};
  Owned<VkPipelineCache> cache(gpu_.handle(), vk()->DestroyPipelineCache);
  check(cache.create(vk()->CreatePipelineCache, info), "create a pipeline cache");
  return cache;
}

Owned<VkPipeline> PipelineMaker::make_pipeline(std::string_view module, VkPipelineCache cache) const {
  std::vector<std::uint32_t> words(module.size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), module.data(), words.size() * sizeof(std::uint32_t));
  const VkShaderModuleCreateInfo module_info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, module.size(),
                                             words.data()};
  Owned<VkShaderModule> shader(gpu_.handle(), vk()->DestroyShaderModule);
  check(shader.create(vk()->CreateShaderModule, module_info), "load a kernel");

  auto info = blank<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  info.stage = blank<VkPipelineShaderStageCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO);
  info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  info.stage.module = shader.get();
  info.stage.pName = entry_point;
  info.layout = layout_.get();
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT size{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT, nullptr,
      static_cast<std::uint32_t>(abilities_.subgroup_size)};
  if (uses_subgroups(words)) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
    if (gpu_.physical().can_require_subgroup_size) chain(info.stage, size);
  }
  const auto create = [&](VkDevice device, const auto* one, const VkAllocationCallbacks* callbacks, VkPipeline* made) {
    return vk()->CreateComputePipelines(device, cache, 1, one, callbacks, made);
  };
  Owned<VkPipeline> pipeline(gpu_.handle(), vk()->DestroyPipeline);
  check(pipeline.create(create, info), "compile a kernel");
  return pipeline;
}

std::string PipelineMaker::compile(const std::string& module) const {
  const Owned<VkPipelineCache> cache = make_cache({});
  const Owned<VkPipeline> pipeline = make_pipeline(module, cache.get());
  std::size_t size_bytes = 0;
  check(vk()->GetPipelineCacheData(gpu_.handle(), cache.get(), &size_bytes, nullptr), "read a pipeline cache");
  std::string data(size_bytes, '\0');
  check(vk()->GetPipelineCacheData(gpu_.handle(), cache.get(), &size_bytes, data.data()), "read a pipeline cache");
  const ModuleSize module_bytes = module.size();
  return std::string(reinterpret_cast<const char*>(&module_bytes), sizeof module_bytes) + module +
         data.substr(0, size_bytes);
}

std::unique_ptr<Pipeline> PipelineMaker::load(const std::string& binary, const ir::Kernel& kernel) const {
  ModuleSize module_bytes = 0;
  if (binary.size() > sizeof module_bytes) std::memcpy(&module_bytes, binary.data(), sizeof module_bytes);
  if (module_bytes == 0 || module_bytes > binary.size() - sizeof module_bytes)
    fail<DeviceError>("vulkan: a cached kernel is damaged");
  const std::string_view rest = std::string_view(binary).substr(sizeof module_bytes);
  const Owned<VkPipelineCache> cache = make_cache(rest.substr(module_bytes));
  auto code = std::make_shared<const Owned<VkPipeline>>(make_pipeline(rest.substr(0, module_bytes), cache.get()));
  auto pipeline =
      std::make_unique<Pipeline>(std::move(code), layout_.get(), ArgumentLayout(kernel, abilities_.push_bytes));
  pipeline->uses_float64 =
      std::ranges::any_of(kernel.code, [](const ir::Instruction& each) { return each.type.dtype == float64; });
  return pipeline;
}

}  // namespace tenure::vulkan
