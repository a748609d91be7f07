#pragma once

#include <map>

#include "library/streaming/job_graph.hpp"

namespace tenure::streaming {

/// A part that a block starts from.
struct Want {
  VertexBox part;
  /// Whether this is where a vertex that is kept gets made.
  bool is_own = false;
};

/// The boxes that one block reads or computes, by vertex. Those of one vertex that overlap are joined, so a stencil
/// reads each element once.
using Demand = std::map<std::size_t, std::vector<Box>>;

/// It stops at what is given or kept, and within `ready`.
Demand demand_for(const JobGraph& graph, std::span<const Want> wants, std::span<const VertexBox> ready);

/// The last parts that two blocks have in common, and that are better made once for all.
std::vector<VertexBox> common_parts(const JobGraph& graph, std::span<const Want> one, std::span<const Want> other);

/// What a box of a view takes of the view's input.
Cover cover_of(const JobGraph& graph, const Vertex& view, const Box& box);

/// The parts that are read, in the order of the files.
std::vector<VertexBox> reads_of(const JobGraph& graph, const Demand& demand);

}  // namespace tenure::streaming
