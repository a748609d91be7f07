#pragma once

#include <map>

#include "compiler/schedules/fusing.hpp"
#include "engine/fusion/fusion.hpp"

// Takes fused kernels, and moves those that only feed a fusing composite, or that read its results entry by entry,
// into that composite's kernel. A composite may also take in the one before it. See compiler/schedules/fusing.hpp.

namespace tenure::engine {

struct BatchedFusion {
  /// The same kernels, with needs that let each composite run in the place of those that it has taken in.
  Fusion fusion;
  /// By the kernel of the last composite.
  std::map<std::size_t, schedules::Chain> work = {};
  /// For each kernel: whether a composite does its work.
  std::vector<bool> is_taken = {};
};

/// Nothing if the graph has no fusing composite. `operand_of` says where a node that is an input lies.
std::optional<BatchedFusion> fuse_into_batched(
    const ir::Graph& graph, const Fusion& fusion, const std::vector<schedules::Region>& regions,
    const std::function<schedules::CompositeOperand(std::size_t node)>& operand_of, const ir::Target& target);

}  // namespace tenure::engine
