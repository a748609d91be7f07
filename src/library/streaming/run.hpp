#pragma once

#include "library/streaming/budget.hpp"
#include "runtime/transfer/byte_stream.hpp"

namespace tenure::streaming {

/// Runs the passes, and gives what they leave in memory. `sink` takes a written goal. The given tensors are evaluated.
std::map<VertexBox, Tensor> run_passes(const JobGraph& graph, std::span<const SegmentedPass> passes, runtime::ByteSink* sink);

}  // namespace tenure::streaming
