#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/graph/node.hpp"

// Keeps a loop's log of streamed results, such as its losses, from keeping each step's old state alive.

namespace tenure::engine {

/// One thread's small streamed results on one device. It does not keep them alive.
class StreamedResults {
 public:
  using Entries = std::span<const std::weak_ptr<graph::Node>>;

  /// Takes a streamed node that is being recorded. Now and then it first releases the latest results, or all.
  void add(const graph::NodePtr& node);
  /// Evaluates those of the latest results that keep tensors or checkpoints alive which users have let go of, once
  /// those are large, or there are enough such results to fill a pass.
  void release_latest(runtime::Context& context);
  /// A fixed number of the latest results. Some may have been evaluated or freed since.
  Entries latest() const;

 private:
  void release(runtime::Context& context, std::size_t first);

  std::vector<std::weak_ptr<graph::Node>> results_;
  std::size_t added_count_ = 0;
  /// How many results were left when all were last looked at.
  std::size_t checked_count_ = 0;
};

}  // namespace tenure::engine
