#pragma once

#include "library/streaming/budget.hpp"
#include "runtime/transfer/byte_stream.hpp"

// Executes the planned passes of a job on the device.

namespace tenure::streaming {

/// Runs the passes, and returns the results that remain in memory. A written goal goes to `sink`. The External inputs
/// must have been evaluated.
std::map<VertexBox, Tensor> run_passes(const JobGraph& graph, std::span<const SegmentedPass> passes,
                                       runtime::ByteSink* sink);

}  // namespace tenure::streaming
