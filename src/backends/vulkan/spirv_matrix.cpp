#include "backends/vulkan/spirv_matrix.hpp"

#include <array>
#include "backends/vulkan/newer_extensions.hpp"
#include "base/dtype.hpp"

namespace tenure::vulkan {

namespace {

/// Of the four words of a left factor, and of the four pairs of sums, the middle two change places.
constexpr std::array<std::uint32_t, 4> by_lines = {0, 2, 1, 3};

}  // namespace

std::uint32_t index_of_lane(ir::Type vector, std::uint64_t lane) {
  return static_cast<std::uint32_t>(vector.lanes > 4 ? 2 * by_lines[lane / 2] + lane % 2 : lane);
}

SpirvModule::Id load_fragment(SpirvModule& module, const ir::MatrixAttribute& attribute, SpirvModule::Id corner,
                              std::uint32_t element_bytes) {
  const bool has_rows = attribute.is_right == (attribute.transposed != 0);
  return module.value(khr::op_matrix_load,
                      module.fragment_type(attribute.factor, attribute.is_right ? khr::use_right : khr::use_left),
                      {corner, module.word(has_rows ? khr::row_major : khr::column_major),
                       module.word(attribute.count * 16U / element_bytes), spv::MemoryAccessNonPrivatePointerMask});
}

SpirvModule::Id fragment_from_words(SpirvModule& module, DType factor, bool is_right, SpirvModule::Id words) {
  const SpirvModule::Id type = module.fragment_type(factor, is_right ? khr::use_right : khr::use_left);
  const auto in_word = static_cast<std::uint32_t>(4 / itemsize(factor));
  const SpirvModule::Id element = module.factor_type(factor);
  SpirvModule::Id fragment = module.zero(type);
  for (std::uint32_t word = 0; word < 4; ++word) {
    const SpirvModule::Id elements = module.value(
        spv::OpBitcast, module.vector_type(element, static_cast<int>(in_word)),
        {module.value(spv::OpCompositeExtract, module.type({uint32}), {words, is_right ? word : by_lines[word]})});
    for (std::uint32_t lane = 0; lane < in_word; ++lane) {
      fragment = module.value(
          spv::OpCompositeInsert, type,
          {module.value(spv::OpCompositeExtract, element, {elements, lane}), fragment, word * in_word + lane});
    }
  }
  return fragment;
}

SpirvModule::Id multiply_fragments(SpirvModule& module, ir::Type sums, SpirvModule::Words operands) {
  if (is_integer(sums.dtype)) operands.push_back(khr::signed_components);
  return module.value(khr::op_matrix_mul_add, module.type(sums), operands);
}

}  // namespace tenure::vulkan
