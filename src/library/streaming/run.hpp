#pragma once

#include "library/streaming/budget.hpp"
#include "runtime/transfer/byte_stream.hpp"

namespace tenure::streaming {

/// Runs the legs, and gives what they leave in memory. `sink` takes a written goal. The given tensors are evaluated.
std::map<Part, Tensor> run_legs(const JobGraph& graph, std::span<const Leg> legs, runtime::ByteSink* sink);

}  // namespace tenure::streaming
