#pragma once

#include <vector>

#include "runtime/backend.hpp"

// Cuts a graph into programs that XLA runs correctly. Where an Update's values may overlap its base (see
// compiler/stablehlo/overlap.hpp), one program copies them, and the next writes them.

namespace tenure::pjrt {

struct Stage {
  ir::Graph graph;
  /// For each node, its slot: its position in the whole graph, or for an added copy a position past that graph's end.
  std::vector<std::size_t> slots;
  /// The slots whose buffers no later stage reads.
  std::vector<std::size_t> releases;
};

struct Stages {
  /// In the order in which they run. Most graphs have a single stage.
  std::vector<Stage> stages;
  /// For each slot, whether the caller wants its value.
  std::vector<bool> is_output;
};

Stages split_into_stages(const ir::Graph& graph);

/// The memory that the stages' results take. The plugin's own temporaries are outside the pool, and are not counted.
runtime::GraphMemory memory_of(const Stages& stages);

}  // namespace tenure::pjrt
