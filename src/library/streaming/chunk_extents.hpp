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

/// Those that matter to a user of the vertex: none, if it is materialised.
Shape chunks_seen_in(const Vertex& vertex);

/// Whether a reduction should merge partial results, because a block of whole rows would take a little of many chunks.
bool is_better_merged(const JobGraph& graph, const Vertex& reduction, double row_bytes);

}  // namespace tenure::streaming
