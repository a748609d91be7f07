#pragma once

#include <vulkan/vulkan_core.h>

#include <spirv/unified1/spirv.hpp>

// What Tenure needs of VK_KHR_cooperative_matrix and VK_KHR_shader_bfloat16, and of their SPIR-V extensions. They are
// newer than the headers of Debian 12.

namespace tenure::vulkan::khr {

inline constexpr const char* cooperative_matrix_extension = "VK_KHR_cooperative_matrix";
inline constexpr const char* bfloat16_extension = "VK_KHR_shader_bfloat16";

struct CooperativeMatrixFeatures {
  VkStructureType sType = static_cast<VkStructureType>(1000506000);
  void* pNext = nullptr;
  VkBool32 cooperativeMatrix = VK_FALSE;
  VkBool32 cooperativeMatrixRobustBufferAccess = VK_FALSE;
};

struct Bfloat16Features {
  VkStructureType sType = static_cast<VkStructureType>(1000141000);
  void* pNext = nullptr;
  VkBool32 shaderBFloat16Type = VK_FALSE;
  VkBool32 shaderBFloat16DotProduct = VK_FALSE;
  VkBool32 shaderBFloat16CooperativeMatrix = VK_FALSE;
};

enum class Component : std::uint32_t { Float16 = 0, Float32 = 1, Int8 = 3, Int32 = 5, Bfloat16 = 1000141000 };

struct CooperativeMatrixProperties {
  VkStructureType sType = static_cast<VkStructureType>(1000506001);
  void* pNext = nullptr;
  std::uint32_t MSize = 0;
  std::uint32_t NSize = 0;
  std::uint32_t KSize = 0;
  Component AType = {};
  Component BType = {};
  Component CType = {};
  Component ResultType = {};
  VkBool32 saturatingAccumulation = VK_FALSE;
  /// As in SPIR-V.
  std::uint32_t scope = 0;
};

using GetCooperativeMatrixProperties = VkResult (*)(VkPhysicalDevice, std::uint32_t*, CooperativeMatrixProperties*);

inline constexpr auto op_type_matrix = static_cast<spv::Op>(4456);
inline constexpr auto op_matrix_load = static_cast<spv::Op>(4457);
inline constexpr auto op_matrix_mul_add = static_cast<spv::Op>(4459);
inline constexpr auto capability_matrix = static_cast<spv::Capability>(6022);
inline constexpr auto capability_bfloat16 = static_cast<spv::Capability>(5116);
inline constexpr auto capability_bfloat16_matrix = static_cast<spv::Capability>(5118);
inline constexpr std::uint32_t encoding_bfloat16 = 0;
inline constexpr std::uint32_t use_left = 0;
inline constexpr std::uint32_t use_right = 1;
inline constexpr std::uint32_t use_sums = 2;
inline constexpr std::uint32_t row_major = 0;
inline constexpr std::uint32_t column_major = 1;
/// Of both factors, the sums and the result.
inline constexpr std::uint32_t signed_components = 15;

}  // namespace tenure::vulkan::khr
