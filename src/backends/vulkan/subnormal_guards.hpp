#pragma once

#include "ir/kernel.hpp"
#include "ir/target.hpp"

namespace tenure::vulkan {

/// For a device whose sums and products keep `float32` subnormals, but whose comparisons, absolute values and widening
/// take them as zero, as NVIDIA's do. Rewrites those of a lowered kernel so that they see no subnormal.
ir::Kernel guard_subnormals(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::vulkan
