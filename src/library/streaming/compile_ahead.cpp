#include "library/streaming/compile_ahead.hpp"

#include "engine/evaluation/needed_kernels.hpp"
#include "library/streaming/background.hpp"
#include "library/streaming/block_cost.hpp"

namespace tenure::streaming {
namespace {

/// Less is read in about a millisecond, which is what planning the blocks once more would take.
constexpr double min_overlapped_bytes = 16 << 20;

}  // namespace

CompileAhead::CompileAhead(const JobGraph& graph, std::span<const SegmentedPass> passes) {
  runtime::Context& context = graph.context();
  double read_bytes = 0;
  for (const SegmentedPass& segmented : passes)
    read_bytes += static_cast<double>(segmented.cost.read_bytes) * static_cast<double>(segmented.pass.block_count());
  if (!engine::compiles_ahead(context) || read_bytes < min_overlapped_bytes) return;
  runtime::KernelCache::Generators kernels;
  for (const SegmentedPass& segmented : passes) add_block_kernels(graph, segmented.pass, kernels);
  if (kernels.empty()) return;
  done_ = in_background([this, &context, kernels = std::move(kernels)] {
    context.kernels().prepare(kernels, [this] {
      if (is_abandoned_) throw Error("the job has ended");
    });
  });
}

}  // namespace tenure::streaming
