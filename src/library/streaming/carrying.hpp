#pragma once

#include "library/streaming/goal.hpp"

// Makes a goal's blocks compatible with the scans whose running values are carried from block to block.

namespace tenure::streaming {

/// Changes the goal so that each block can continue every carried scan from the previous block. If the blocks use a
/// scan in some other order, the part that they use is added to `goal.shared`, to be computed before them.
void make_scans_follow(const JobGraph& graph, Goal& goal, const BlockSizes& sizes);

}  // namespace tenure::streaming
