#pragma once

#include <optional>

#include "engine/graph/node.hpp"
#include "runtime/transfer/transfer.hpp"

// How a value reaches the host: once, and only the part that is wanted.

namespace tenure::engine {

/// A value's elements, packed in row-major order.
struct Elements {
  runtime::Place place;
  /// If they are in a node's own buffer: that node, which keeps them from being overwritten.
  graph::NodePtr keeper = nullptr;
};

/// Where they are, or will be once the work that this queues is done. Of a pending tensor, a view computes only its own
/// part.
Elements locate(const graph::NodePtr& wanted);
/// In host memory, if that needs no download.
std::optional<Elements> find_on_host(const graph::NodePtr& wanted);

/// In host memory. What has to be downloaded is kept for later reads. Throws IndexError if the value depends on an
/// index that was out of range.
Elements read_back(const graph::NodePtr& wanted);
/// Starts that download in the background. Null if there is none to start.
runtime::TaskPtr start_read_back(const graph::NodePtr& wanted);
/// Like `read_back`, but the elements pass through `sink` and are not kept.
void read_once(const graph::NodePtr& wanted, runtime::ByteSink& sink);

}  // namespace tenure::engine
