#include "engine/fusion/batched.hpp"

#include <algorithm>

namespace tenure::engine {
namespace {

using schedules::BatchedComposite;
using schedules::BatchRegion;

const BatchedComposite* batched_composite_of(const ir::GraphNode& node) {
  return dynamic_cast<const BatchedComposite*>(node.operation.composite.get());
}

class BatchedFuser {
 public:
  BatchedFuser(const ir::Graph& graph, const Fusion& fusion, const std::vector<schedules::Region>& regions,
               const ir::Target& target)
      : graph_(graph), regions_(regions), target_(target), result_{fusion}, kernel_of_(graph.size()) {
    result_.is_taken.resize(kernels_.size());
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      for (const std::size_t node : kernels_[kernel].stored) kernel_of_[node] = kernel;
    }
  }

  void add(std::size_t node, const std::function<schedules::CompositeOperand(std::size_t)>& operand_of) {
    const std::size_t own = kernel_of_[node].value();
    schedules::BatchedWork& work = result_.work[own];
    for (const std::size_t input : graph_[node].inputs) work.inputs.push_back(input_region(node, operand_of(input)));

    std::map<std::size_t, std::size_t> results;
    for (std::size_t other = node + 1; other < graph_.size(); ++other) {
      if (graph_[other].operation.kind == ir::NodeKind::Result && graph_[other].inputs[0] == node)
        results[other] = graph_[other].operation.result;
    }
    std::vector<std::size_t> taken;
    for (const auto& [slot, number] : results) {
      bool is_stored = graph_[slot].is_output;
      for (const Use& use : result_.fusion.uses[slot]) {
        if (use.kernel == kernel_of_[slot] || std::ranges::count(taken, use.kernel) != 0) continue;
        std::optional<BatchRegion> epilogue = epilogue_region(node, use.kernel, results);
        is_stored = is_stored || !epilogue;
        if (!epilogue) continue;
        work.epilogues.push_back(*std::move(epilogue));
        taken.push_back(use.kernel);
        take(use.kernel, own, results);
      }
      if (is_stored) work.epilogues.push_back(batched_composite_of(graph_[node])->plain_result(number, slot));
    }
  }

  BatchedFusion finish() && { return std::move(result_); }

 private:
  bool can_be_taken(std::size_t kernel) const { return !result_.is_taken[kernel] && !kernels_[kernel].is_exclusive; }

  bool is_result_kernel(std::size_t kernel, const std::map<std::size_t, std::size_t>& results) const {
    return results.contains(kernels_[kernel].stored[0]);
  }

  /// The composite now needs what the kernel did, and whoever needs the kernel waits for the composite.
  void take(std::size_t kernel, std::size_t own, const std::map<std::size_t, std::size_t>& results) {
    result_.is_taken[kernel] = true;
    std::erase(kernels_[own].needs, kernel);
    for (const std::size_t needed : std::exchange(kernels_[kernel].needs, {own})) {
      if (!is_result_kernel(needed, results)) kernels_[own].needs.push_back(needed);
    }
  }

  BatchRegion input_region(std::size_t node, const schedules::CompositeOperand& input) {
    const BatchedComposite& composite = *batched_composite_of(graph_[node]);
    const std::size_t own = kernel_of_[node].value();
    const std::size_t base = input.address.slot;
    const auto reads_base = [&](std::size_t other) {
      return other == base || (graph_[other].operation.kind == ir::NodeKind::View && graph_[other].inputs[0] == base);
    };
    const std::optional<std::size_t> producer = kernel_of_[base];
    const auto is_private = [&](const Use& use) { return use.kernel == own || use.kernel == producer; };
    if (producer && can_be_taken(*producer) && kernels_[*producer].stored.size() == 1 && !graph_[base].is_output &&
        std::ranges::all_of(result_.fusion.uses[base], is_private) &&
        std::ranges::count_if(graph_[node].inputs, reads_base) == 1) {
      if (std::optional<BatchRegion> fused = composite.fused_input(regions_[*producer], input, target_)) {
        take(*producer, own, {});
        return *std::move(fused);
      }
    }
    return composite.plain_input(input);
  }

  std::optional<BatchRegion> epilogue_region(std::size_t node, std::size_t kernel,
                                             const std::map<std::size_t, std::size_t>& results) const {
    const auto must_wait = [&](std::size_t needed) {
      return !is_result_kernel(needed, results) && depends_on(result_.fusion, needed, kernel_of_[node].value());
    };
    if (!can_be_taken(kernel) || std::ranges::any_of(kernels_[kernel].needs, must_wait)) return std::nullopt;
    return batched_composite_of(graph_[node])->fused_epilogue(regions_[kernel], results, target_);
  }

  const ir::Graph& graph_;
  const std::vector<schedules::Region>& regions_;
  const ir::Target& target_;
  BatchedFusion result_;
  std::vector<FusedKernel>& kernels_ = result_.fusion.kernels;
  /// For each node, the kernel that stores it.
  std::vector<std::optional<std::size_t>> kernel_of_;
};

}  // namespace

std::optional<BatchedFusion> fuse_into_batched(
    const ir::Graph& graph, const Fusion& fusion, const std::vector<schedules::Region>& regions,
    const std::function<schedules::CompositeOperand(std::size_t node)>& operand_of, const ir::Target& target) {
  if (std::ranges::none_of(graph, batched_composite_of)) return std::nullopt;
  BatchedFuser fuser(graph, fusion, regions, target);
  for (std::size_t node = 0; node < graph.size(); ++node) {
    if (batched_composite_of(graph[node]) != nullptr) fuser.add(node, operand_of);
  }
  return std::move(fuser).finish();
}

}  // namespace tenure::engine
