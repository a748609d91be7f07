#pragma once

#include "backends/vulkan/spirv_module.hpp"

// Takes a scalar arithmetic op of the IR, and appends its SPIR-V instructions, with workarounds for driver bugs.

namespace tenure::vulkan {

/// A primitive op on scalars. `from` is the dtype of its first operand, and `to` that of the result.
SpirvModule::Id emit_primitive(SpirvModule& module, ir::Op op, DType from, DType to,
                               const SpirvModule::Words& operands);

/// C's conversion.
SpirvModule::Id emit_conversion(SpirvModule& module, SpirvModule::Id x, DType from, DType to);

}  // namespace tenure::vulkan
