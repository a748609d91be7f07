#pragma once

#include "library/streaming/goal.hpp"

namespace tenure::streaming {

/// Changes the goal so that each block takes up every carried scan where the block before left it. The part of a scan
/// that the blocks use in another order is made before them.
void make_scans_follow(const JobGraph& graph, Goal& goal, const BlockSizes& sizes);

}  // namespace tenure::streaming
