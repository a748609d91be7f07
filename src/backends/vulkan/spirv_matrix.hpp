#pragma once

#include "backends/vulkan/spirv_module.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/matrix.hpp"

// Writes the ops on fragments as those on cooperative matrices. It takes an item's elements of such a matrix to be
// those of compiler/ir/matrix.hpp, with all of its first line before its second, as in NVIDIA's driver. Vulkan leaves
// that to the driver, so matrix_trial.hpp checks it.

namespace tenure::vulkan {

/// The index in a SPIR-V composite of a vector's lane.
std::uint32_t index_of_lane(ir::Type vector, std::uint64_t lane);
/// `corner` points into an array whose elements have `element_bytes`.
SpirvModule::Id load_fragment(SpirvModule& module, const ir::MatrixAttribute& attribute, SpirvModule::Id corner,
                              std::uint32_t element_bytes);
/// The cooperative matrix of a factor that an item has as a vector of four words.
SpirvModule::Id fragment_from_words(SpirvModule& module, DType factor, bool is_right, SpirvModule::Id words);
SpirvModule::Id multiply_fragments(SpirvModule& module, ir::Type sums, SpirvModule::Words operands);

}  // namespace tenure::vulkan
