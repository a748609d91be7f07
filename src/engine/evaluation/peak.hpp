#pragma once

#include <span>

#include "engine/graph/subgraph.hpp"

// How much device memory an evaluation takes.

namespace tenure::engine {

/// At most this much is allocated at once while the roots are evaluated, their results included. It runs nothing.
std::size_t peak_bytes(std::span<const graph::NodePtr> roots);

/// If what the subgraph reads and stores cannot be on the device at once: a node of it whose own graph can, to be
/// evaluated first. Else, or if there is none, null.
graph::NodePtr first_part_within(const graph::Subgraph& subgraph, std::uint64_t limit_bytes);

}  // namespace tenure::engine
