#pragma once

#include "library/streaming/block.hpp"

// Which passes a job makes. This follows from the shapes alone.

namespace tenure::streaming {

/// What becomes of a job's roots.
enum class Delivery : std::uint8_t { Held, Written };

/// The bytes of files that the roots take, or what stands for them if the job makes much more than it reads. Ask before
/// the graph is split.
double job_bytes(const JobGraph& graph);

/// In an order in which each follows those that make what it needs. A written root has the last to itself.
std::vector<Pass> plan_passes(const JobGraph& graph, Delivery delivery, const BlockSizes& sizes);

/// What one block of the pass takes from the files.
double block_read_bytes(const JobGraph& graph, const Pass& pass, std::int64_t block);

/// Whether the pass gives the same bits however long its blocks are.
bool is_exact(const JobGraph& graph, const Pass& pass);
/// The same pass with blocks that are longer by a power of two, or shorter if that is negative.
Pass with_scaled_blocks(Pass pass, int power);

}  // namespace tenure::streaming
