#pragma once

#include "library/streaming/job_graph.hpp"

// Follows the chunks of files through a job's graph, so that blocks can be cut along them.

namespace tenure::streaming {

/// To hold whole chunks, a block may be this many times as large as it would otherwise be.
inline constexpr double max_chunk_rows = 8;

/// `Vertex::chunk_extents`, from those of the vertex's inputs.
Shape chunk_extents_of(const JobGraph& graph, const Vertex& vertex);

/// Raises each extent to at least that in `other`. Axes are matched from the last, as in broadcasting.
void widen_chunks(Shape& extents, const Shape& other);

/// How many rows of a reduction share a chunk, if a row crosses several chunks; otherwise 1.
double rows_in_chunks(const Loops& loops);

}  // namespace tenure::streaming
