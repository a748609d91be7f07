#include "engine/evaluation/streamed_results.hpp"

#include <algorithm>

#include "base/constants.hpp"
#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/pending_graph.hpp"
#include "engine/evaluation/streamed_depth.hpp"
#include "engine/evaluation/streamer.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::engine {
namespace {

using graph::NodePtr;

/// As for other pending work.
constexpr std::size_t max_kept_bytes = 16 * mebibyte;
/// Looking at only this many keeps a step's cost constant. The older ones are looked at whenever the list has doubled.
constexpr std::size_t latest_count = 128;

}  // namespace

void StreamedResults::add(const NodePtr& node) {
  if (!is_small_result(*node)) return;
  if (results_.size() > 2 * std::max(checked_count_, latest_count)) {
    release(node->context, 0);
    checked_count_ = results_.size();
  } else if (++added_count_ % max_results_in_pass == 0) {
    release_latest(node->context);
  }
  results_.push_back(node);
}

StreamedResults::Entries StreamedResults::latest() const {
  return Entries(results_).last(std::min(results_.size(), latest_count));
}

void StreamedResults::release_latest(runtime::Context& context) { release(context, results_.size() - latest().size()); }

void StreamedResults::release(runtime::Context& context, std::size_t first) {
  PendingGraph::Release release;
  {
    const runtime::InterruptibleLock lock(context.evaluation_mutex());
    const auto is_finished = [](const std::weak_ptr<graph::Node>& result) {
      const NodePtr node = result.lock();
      return !node || !node->is_streamed();
    };
    results_.erase(std::remove_if(results_.begin() + static_cast<std::ptrdiff_t>(first), results_.end(), is_finished),
                   results_.end());
    PendingGraph graph;
    for (const std::weak_ptr<graph::Node>& result : Entries(results_).subspan(first)) {
      if (const NodePtr node = result.lock()) graph.add_older(node);
    }
    graph.finish(nullptr);
    release = graph.release();
  }
  std::erase_if(release.roots, [](const NodePtr& root) { return !is_small_result(*root); });
  const std::size_t fewest = release.freed_bytes > max_kept_bytes ? 1 : max_results_in_pass;
  try {
    for (std::span<const NodePtr> left = release.roots; left.size() >= fewest;) {
      const std::size_t count = std::min(left.size(), max_results_in_pass);
      evaluate_unasked(left.first(count));
      left = left.subspan(count);
    }
  } catch (const MemoryError&) {
    // They stay pending, and whoever needs one gets the error.
  }
}

}  // namespace tenure::engine
