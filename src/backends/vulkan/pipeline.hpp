#pragma once

#include <memory>
#include <string>

#include "backends/vulkan/arguments.hpp"
#include "backends/vulkan/gpu.hpp"

// Takes a SPIR-V module, and returns a binary for the kernel cache, or a compute pipeline loaded from one.

namespace tenure::vulkan {

struct Pipeline final : runtime::LoadedKernel {
  Pipeline(std::shared_ptr<const Owned<VkPipeline>> code, VkPipelineLayout layout, ArgumentLayout arguments)
      : code(std::move(code)), layout(layout), arguments(std::move(arguments)) {}

  /// Shared with each batch that launches it, so that it outlives their work.
  std::shared_ptr<const Owned<VkPipeline>> code;
  VkPipelineLayout layout;
  ArgumentLayout arguments;
  bool uses_float64 = false;
};

/// Turns SPIR-V into pipelines. A binary is the module, followed by the driver's pipeline cache for it. Thread-safe.
class PipelineMaker {
 public:
  PipelineMaker(Gpu& gpu, const Abilities& abilities);

  std::string compile(const std::string& module) const;
  std::unique_ptr<Pipeline> load(const std::string& binary, const ir::Kernel& kernel) const;

 private:
  Owned<VkPipelineCache> make_cache(std::string_view data) const;
  Owned<VkPipeline> make_pipeline(std::string_view module, VkPipelineCache cache) const;

  Gpu& gpu_;
  const Abilities& abilities_;
  Owned<VkPipelineLayout> layout_;
};

}  // namespace tenure::vulkan
