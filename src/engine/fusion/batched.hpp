#pragma once

#include <map>

#include "compiler/schedules/batched.hpp"
#include "engine/fusion/fusion.hpp"

// Takes fused kernels, and moves those that only feed a batched composite, or that read its results entry by entry,
// into that composite's kernel. See compiler/schedules/batched.hpp.

namespace tenure::engine {

struct BatchedFusion {
  /// The same kernels, with needs that let each composite run in the place of those that it has taken in.
  Fusion fusion;
  /// By the kernel of the composite.
  std::map<std::size_t, schedules::BatchedWork> work = {};
  /// For each kernel: whether a composite does its work.
  std::vector<bool> is_taken = {};
};

/// Nothing if the graph has no batched composite. `operand_of` says where a node that is an input lies.
std::optional<BatchedFusion> fuse_into_batched(
    const ir::Graph& graph, const Fusion& fusion, const std::vector<schedules::Region>& regions,
    const std::function<schedules::CompositeOperand(std::size_t node)>& operand_of, const ir::Target& target);

}  // namespace tenure::engine
