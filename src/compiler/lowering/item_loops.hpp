#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// Turns a kernel with many items in a group into one that a single CPU thread runs as loops over vectors.

namespace tenure::lowering {

/// Whether the kernel has more than one item in a group, or Private arrays.
bool needs_item_loops(const ir::Kernel& kernel);

/// For a target without groups: returns an equivalent kernel with one item in a group. The kernel is split into phases
/// at its barriers, and at the branches and loops that enclose them. Each phase becomes a loop over the group's
/// subgroups, whose items are the lanes of vectors. The input must have no vectors, and its barriers must be in uniform
/// control flow.
ir::Kernel loop_over_items(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::lowering
