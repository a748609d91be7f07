#pragma once

#include "engine/graph/node.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::engine {

/// A view's elements, packed in new host memory. `whole` is on the host, and has those of the view's base.
runtime::Place gather_on_host(const runtime::Place& whole, const graph::Node& view);

}  // namespace tenure::engine
