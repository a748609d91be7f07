#pragma once

#include "library/streaming/block.hpp"

// Takes a job's graph, and returns its passes in the order in which they run. This depends only on shapes.

namespace tenure::streaming {

/// Whether a job's roots end up in device memory, or are written to a sink block by block.
enum class Delivery : std::uint8_t { Held, Written };

/// The size from which block sizes are derived: the file bytes that the roots need, or a fraction of the largest stored
/// tensor if the job produces much more than it reads. Call this before `JobGraph::split_at`.
double job_bytes(const JobGraph& graph);

/// Each pass comes after those whose results it needs. A written root is the only goal of the last pass.
std::vector<Pass> plan_passes(const JobGraph& graph, Delivery delivery, const BlockSizes& sizes);

/// The bytes that one block of the pass reads from the files.
double block_read_bytes(const JobGraph& graph, const Pass& pass, std::int64_t block);

/// Whether the pass gives the same bits however long its blocks are.
bool is_exact(const JobGraph& graph, const Pass& pass);
/// The same pass with blocks that are longer by a power of two, or shorter if that is negative.
Pass with_scaled_blocks(Pass pass, int power);

}  // namespace tenure::streaming
