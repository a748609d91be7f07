#pragma once

#include <functional>

#include "library/streaming/job_graph.hpp"
#include "tenure/tensor.hpp"

// For a reduction across blocks (`Strategy::Merged`): computes each block's partial result, and merges those into one.

namespace tenure::streaming {

/// A partial result: one tensor, or for `argmin` and `argmax` the best value and its position.
using Partial = std::vector<Tensor>;

/// Records the partial result for a box of the vertex's loops. `inputs` are the values of `inputs_for_loops`.
Partial partial_result(const JobGraph& graph, const Vertex& vertex, const Box& loops, std::span<const Tensor> inputs);
Partial merged(const Vertex& vertex, const Partial& earlier, const Partial& later);
/// The box of the result that a box of the loops contributes to.
Box result_box(const JobGraph& graph, const Vertex& vertex, const Box& loops);

/// Merges partial results as they arrive: `chain_length` of them in sequence, then `chain_length` of those totals, and
/// so on. The order of merges depends only on their count. The tree is wide and shallow because each level holds one
/// partial result, which may be large.
class MergeTree {
 public:
  using Merge = std::function<Partial(const Partial& earlier, const Partial& later)>;

  /// The most partial results that the tree holds at once while `count` are added.
  static std::size_t depth_for(std::int64_t count);

  void add(Partial partial, const Merge& merge);
  Partial finish(const Merge& merge) &&;

 private:
  static constexpr std::int64_t chain_length = 64;

  struct Level {
    Partial total = {};
    std::int64_t count = 0;
  };

  std::vector<Level> levels_;
};

}  // namespace tenure::streaming
