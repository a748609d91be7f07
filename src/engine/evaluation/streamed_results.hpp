#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/graph/node.hpp"

// Keeps a loop's log of streamed results, such as its losses, from keeping each step's old state alive.

namespace tenure::engine {

/// Such a streamed result is kept in memory once it has been computed.
inline bool is_small_result(const graph::Node& node) { return node.size_bytes() <= std::size_t{1} << 20; }

/// One thread's small streamed results on one device. It does not keep them alive.
class StreamedResults {
 public:
  /// Takes a streamed node that is being recorded. Now and then it first calls `release`.
  void add(const graph::NodePtr& node);
  /// Evaluates the results that keep tensors or checkpoints alive which users have let go of, once those are large, or
  /// there are enough such results to fill a pass.
  void release(runtime::Context& context);
  /// The latest results. Some may have been evaluated or freed since.
  std::span<const std::weak_ptr<graph::Node>> latest() const;

 private:
  std::vector<std::weak_ptr<graph::Node>> results_;
  /// How many results were still pending at the last call of `release`.
  std::size_t checked_count_ = 0;
};

}  // namespace tenure::engine
