#pragma once

#include "engine/graph/node.hpp"

namespace tenure::schedule {

/// Whether `reader`'s pending graph reads `base`, or a node whose memory a compiler might hand on to `base`.
bool may_overlap(const graph::Node& reader, const graph::Node& base);

}  // namespace tenure::schedule
