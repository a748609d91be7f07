#pragma once

#include "runtime/backend.hpp"

// Vulkan does not say which elements of a cooperative matrix an item holds, and Tenure's kernels must know that to fuse
// other work with a product. This finds out whether they are where compiler/ir/matrix.hpp has them.

namespace tenure::vulkan {

/// Multiplies small matrices with the factors that the back end's target has fragments for: loaded either way round,
/// and put together from an item's words. Returns whether every item has got the sums that it should have.
bool try_matrices(runtime::Backend& backend);

/// That kernel. Its one argument is an array of `int32`, to which each item writes 1 if its sums were right.
ir::Kernel matrix_trial_kernel(const ir::Target& target);

}  // namespace tenure::vulkan
