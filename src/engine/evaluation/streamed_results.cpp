#include "engine/evaluation/streamed_results.hpp"

#include <algorithm>

#include "base/constants.hpp"
#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/pending_graph.hpp"
#include "engine/evaluation/streamer.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::engine {
namespace {

using graph::NodePtr;

/// As for other pending work.
constexpr std::size_t max_kept_bytes = 16 * mebibyte;

}  // namespace

void StreamedResults::add(const NodePtr& node) {
  if (!is_small_result(*node)) return;
  // Looking takes time for each result, so a long list is looked at less often.
  if (results_.size() >= checked_count_ + std::max(max_results_in_pass, checked_count_ / 4)) release(node->context);
  results_.push_back(node);
}

std::span<const std::weak_ptr<graph::Node>> StreamedResults::latest() const {
  // More than a loop records between two cuts.
  constexpr std::size_t max_count = 256;
  return std::span(results_).last(std::min(results_.size(), max_count));
}

void StreamedResults::release(runtime::Context& context) {
  PendingGraph::Release release;
  {
    const runtime::InterruptibleLock lock(context.evaluation_mutex());
    std::erase_if(results_, [](const std::weak_ptr<graph::Node>& result) {
      const NodePtr node = result.lock();
      return !node || !node->is_streamed();
    });
    PendingGraph graph;
    for (const std::weak_ptr<graph::Node>& result : results_) {
      if (const NodePtr node = result.lock()) graph.add_older(node);
    }
    graph.finish(nullptr);
    release = graph.release();
  }
  checked_count_ = results_.size();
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
