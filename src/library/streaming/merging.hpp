#pragma once

#include <functional>

#include "library/streaming/job_graph.hpp"
#include "tenure/tensor.hpp"

// How the partial results of a Merged vertex are made and joined.

namespace tenure::streaming {

/// One tensor, or for a position the best value and its position.
using Partial = std::vector<Tensor>;

/// Records it for a box of the vertex's loops, from the values of `inputs_for_loops`.
Partial partial_result(const JobGraph& graph, const Vertex& vertex, const Box& loops, std::span<const Tensor> inputs);
Partial merged(const Vertex& vertex, const Partial& earlier, const Partial& later);
/// The box of the result that a box of the loops adds to.
Box result_box(const JobGraph& graph, const Vertex& vertex, const Box& loops);

/// Joins partial results as they come: a run of them in a chain, then a run of such chains, and so on. The tree depends
/// on their count alone. It is wide because each level holds a partial result, which may be large.
class MergeTree {
 public:
  using Merge = std::function<Partial(const Partial& earlier, const Partial& later)>;

  /// How many partial results it holds at most, when it is given `count`.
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
