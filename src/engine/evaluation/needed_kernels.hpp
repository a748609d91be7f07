#pragma once

#include <span>

#include "engine/evaluation/steps.hpp"
#include "engine/graph/node.hpp"
#include "runtime/cache/kernel_cache.hpp"

// Takes work that has not run yet, and lists the kernels to compile for it, so that they can be compiled together.

namespace tenure::engine {

/// Whether the device's kernels may be compiled on other threads, before their launches.
bool compiles_ahead(runtime::Context& context);

/// Adds the step's kernel, if it is sure to need one that is not loaded.
void add_needed_kernel(runtime::Context& context, const Step& step, runtime::KernelCache::Generators& kernels);
/// The same for every step that evaluating the roots would take. It runs nothing.
void add_needed_kernels(std::span<const graph::NodePtr> roots, runtime::KernelCache::Generators& kernels);

}  // namespace tenure::engine
