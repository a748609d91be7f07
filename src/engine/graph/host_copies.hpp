#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "compiler/ir/layout.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::graph {

/// What the host has read of one node's value: all of it, or the latest few views.
struct HostCopies {
  struct CachedView {
    Shape shape;
    ir::Layout layout;
    runtime::Place elements;
  };

  explicit HostCopies(int past_writers) : past_writers(past_writers) {}

  /// The node's count when this was made. Once they differ, another library may have changed the value.
  const int past_writers;
  /// Held through a download, so that threads which want the same value share one. Its holder takes no evaluation lock.
  std::timed_mutex mutex;
  std::optional<runtime::Place> whole;
  std::deque<CachedView> parts;
};

}  // namespace tenure::graph
