#include "engine/fusion/batched.hpp"

#include <algorithm>

#include "engine/fusion/pieces.hpp"

namespace tenure::engine {
namespace {

using schedules::BatchRegion;
using schedules::CompositeOperand;
using schedules::FusingComposite;
using schedules::ResultSlots;

const FusingComposite* fusing_composite_of(const ir::GraphNode& node) {
  return dynamic_cast<const FusingComposite*>(node.operation.composite.get());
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

  void add(std::size_t node, const std::function<CompositeOperand(std::size_t)>& operand_of) {
    const std::size_t own = kernel_of_[node].value();
    schedules::BatchedWork work{fusing_composite_of(graph_[node])};
    for (const std::size_t input : graph_[node].inputs)
      work.inputs.push_back(input_region(node, work.inputs.size(), operand_of(input)));

    const ResultSlots results = results_of(node);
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
        writers_[use.kernel] = node;
        take(use.kernel, own, results);
      }
      if (!is_stored) continue;
      work.epilogues.push_back(work.composite->plain_result(number, slot));
      writers_[kernel_of_[slot].value()] = node;
    }
    result_.work[own].push_back(std::move(work));
  }

  BatchedFusion finish() && { return std::move(result_); }

 private:
  ResultSlots results_of(std::size_t node) const {
    ResultSlots results;
    for (std::size_t other = node + 1; other < graph_.size(); ++other) {
      if (graph_[other].operation.kind == ir::NodeKind::Result && graph_[other].inputs[0] == node)
        results[other] = graph_[other].operation.result;
    }
    return results;
  }

  bool can_be_taken(std::size_t kernel) const { return !result_.is_taken[kernel] && !kernels_[kernel].is_exclusive; }

  bool is_result_kernel(std::size_t kernel, const ResultSlots& results) const {
    return results.contains(kernels_[kernel].stored[0]);
  }

  /// The composite now needs what the kernel did, and whoever needs the kernel waits for the composite.
  void take(std::size_t kernel, std::size_t own, const ResultSlots& results) {
    result_.is_taken[kernel] = true;
    std::erase(kernels_[own].needs, kernel);
    for (const std::size_t needed : std::exchange(kernels_[kernel].needs, {own})) {
      if (!is_result_kernel(needed, results)) kernels_[own].needs.push_back(needed);
    }
  }

  /// The kernel that stores `base` and nothing else, if only one input of the composite needs that.
  std::optional<std::size_t> private_producer(std::size_t node, std::size_t base) const {
    const auto reads_base = [&](std::size_t other) {
      return other == base || (graph_[other].operation.kind == ir::NodeKind::View && graph_[other].inputs[0] == base);
    };
    const std::optional<std::size_t> producer = kernel_of_[base];
    const auto is_private = [&](const Use& use) { return use.kernel == kernel_of_[node] || use.kernel == producer; };
    const bool is_alone = producer && kernels_[*producer].stored.size() == 1 && !graph_[base].is_output &&
                          std::ranges::all_of(result_.fusion.uses[base], is_private) &&
                          std::ranges::count_if(graph_[node].inputs, reads_base) == 1;
    return is_alone ? producer : std::nullopt;
  }

  BatchRegion input_region(std::size_t node, std::size_t position, const CompositeOperand& input) {
    const FusingComposite& composite = *fusing_composite_of(graph_[node]);
    const std::optional<std::size_t> producer = private_producer(node, input.address.slot);
    std::optional<BatchRegion> fused;
    if (producer && composite.fuses_input(position)) {
      if (can_be_taken(*producer)) {
        fused = composite.fused_input(regions_[*producer], input, target_);
        if (fused) take(*producer, kernel_of_[node].value(), {});
      } else if (position == 0 && writers_.contains(*producer)) {
        fused = continue_chain(node, *producer, input);
        if (fused) return *std::move(fused);
      }
    }
    const std::size_t reader = (fused ? producer : kernel_of_[node]).value();
    BatchRegion work = fused ? *std::move(fused) : composite.plain_input(input);
    if (!producer || !composite.fuses_input(position)) return work;
    for (const schedules::Access& access : std::vector(work.region.accesses)) {
      if (access.kind == schedules::AccessKind::Read) take_pieces(node, reader, access.slot, work);
    }
    return work;
  }

  /// If a few Updates make the tensor in `slot`, and only the kernel `reader` needs it, `work` takes in their kernels.
  void take_pieces(std::size_t node, std::size_t reader, std::size_t slot, BatchRegion& work) {
    std::vector<std::size_t> taken;
    std::vector<schedules::Region> pieces;
    for (std::size_t made = slot;; made = graph_[made].inputs[0]) {
      const ir::NodeKind kind = graph_[made].operation.kind;
      const auto is_private = [&](const Use& use) {
        return use.kernel == kernel_of_[made] ||
               (taken.empty() ? use.kernel == reader : use.kernel == taken.back() && use.is_indirect);
      };
      if ((kind != ir::NodeKind::Update && kind != ir::NodeKind::Empty) || graph_[made].is_output ||
          pieces.size() > ir::max_fused_pieces || !std::ranges::all_of(result_.fusion.uses[made], is_private)) {
        return;
      }
      taken.push_back(kernel_of_[made].value());
      if (kind == ir::NodeKind::Empty) break;
      pieces.insert(pieces.begin(), regions_[taken.back()]);
    }
    std::optional<schedules::Region> inlined =
        with_pieces_inlined(work.region, slot, graph_[slot].operation.shape, pieces);
    if (!inlined || result_.is_taken[taken[0]] ||
        !fusing_composite_of(graph_[node])->is_small_enough({*inlined, work.batch_rank}, target_))
      return;
    work.region = *std::move(inlined);
    for (const std::size_t kernel : taken) take(kernel, kernel_of_[node].value(), {});
  }

  /// Takes in the composite that would write the input in the place of the kernel `producer`.
  std::optional<BatchRegion> continue_chain(std::size_t node, std::size_t producer, const CompositeOperand& input) {
    const FusingComposite& composite = *fusing_composite_of(graph_[node]);
    const std::size_t own = kernel_of_[node].value();
    const std::size_t earlier = kernel_of_[writers_.at(producer)].value();
    const auto must_wait = [&](std::size_t needed) {
      return needed != producer && depends_on(result_.fusion, needed, earlier);
    };
    if (result_.is_taken[earlier] || std::ranges::any_of(kernels_[own].needs, must_wait)) return std::nullopt;
    const ResultSlots results = results_of(writers_.at(producer));
    std::optional<BatchRegion> link = is_result_kernel(producer, results)
                                          ? composite.plain_input(input)
                                          : composite.fused_input(regions_[producer], input, target_);
    if (link) link = composite.chained_input(result_.work.at(earlier), *link, results, target_);
    if (!link) return std::nullopt;

    result_.work[own] = std::move(result_.work.at(earlier));
    result_.work.erase(earlier);
    std::erase_if(result_.work[own].back().epilogues, [&](const BatchRegion& epilogue) {
      return epilogue.region.accesses[epilogue.region.outputs[0].access].slot == input.address.slot;
    });
    std::erase(kernels_[own].needs, producer);
    take(earlier, own, {});
    return link;
  }

  std::optional<BatchRegion> epilogue_region(std::size_t node, std::size_t kernel, const ResultSlots& results) const {
    const auto must_wait = [&](std::size_t needed) {
      return !is_result_kernel(needed, results) && depends_on(result_.fusion, needed, kernel_of_[node].value());
    };
    if (!can_be_taken(kernel) || std::ranges::any_of(kernels_[kernel].needs, must_wait)) return std::nullopt;
    return fusing_composite_of(graph_[node])->fused_epilogue(regions_[kernel], results, target_);
  }

  const ir::Graph& graph_;
  const std::vector<schedules::Region>& regions_;
  const ir::Target& target_;
  BatchedFusion result_;
  std::vector<FusedKernel>& kernels_ = result_.fusion.kernels;
  /// For each node, the kernel that stores it.
  std::vector<std::optional<std::size_t>> kernel_of_;
  /// By kernel: the composite that has an epilogue which stores that kernel's nodes.
  std::map<std::size_t, std::size_t> writers_;
};

}  // namespace

std::optional<BatchedFusion> fuse_into_batched(const ir::Graph& graph, const Fusion& fusion,
                                               const std::vector<schedules::Region>& regions,
                                               const std::function<CompositeOperand(std::size_t node)>& operand_of,
                                               const ir::Target& target) {
  if (std::ranges::none_of(graph, fusing_composite_of)) return std::nullopt;
  BatchedFuser fuser(graph, fusion, regions, target);
  for (std::size_t node = 0; node < graph.size(); ++node) {
    if (fusing_composite_of(graph[node]) != nullptr) fuser.add(node, operand_of);
  }
  return std::move(fuser).finish();
}

}  // namespace tenure::engine
