#pragma once

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

namespace tenure::lowering {

/// Whether the kernel has more than one item a group, or arrays of an item's own.
bool needs_item_loops(const ir::Kernel& kernel);

/// For a target without groups: the same work, with one item a group. The kernel is cut at its barriers, and at the
/// branches and loops around them, into stretches. Each stretch becomes a loop over the group's subgroups, whose items
/// are the lanes of vectors. The kernel has no vectors yet, and all items of a group reach a barrier together.
ir::Kernel loop_over_items(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::lowering
