#pragma once

#include <map>

#include "library/streaming/job_graph.hpp"

// Takes the boxes that a block must produce, and finds the boxes of every vertex and file that those depend on.

namespace tenure::streaming {

/// A box that a block has to produce. The search for the block's inputs starts from these.
struct BoxRequest {
  VertexBox part;
  /// Whether this block computes the vertex, even if it is one that other blocks take from an earlier result.
  bool computes_vertex = false;
};

/// The boxes that one block reads or computes, by vertex. Overlapping boxes of one vertex are joined, so a stencil
/// reads each element once.
using Demand = std::map<std::size_t, std::vector<Box>>;

/// Walks from the requests back to the files. The walk stops at External and materialised vertices, and at boxes that
/// lie within `ready`, which have been computed already.
Demand demand_for(const JobGraph& graph, std::span<const BoxRequest> requests, std::span<const VertexBox> ready);

/// The boxes that both of two blocks need, and that are worth computing once for all blocks. Their own inputs are not
/// listed.
std::vector<VertexBox> common_parts(const JobGraph& graph, std::span<const BoxRequest> one,
                                    std::span<const BoxRequest> other);

/// The box of a view's input that a box of the view needs.
Cover cover_of(const JobGraph& graph, const Vertex& view, const Box& box);

/// The boxes of files that the block reads, sorted by file and position.
std::vector<VertexBox> reads_of(const JobGraph& graph, const Demand& demand);

}  // namespace tenure::streaming
