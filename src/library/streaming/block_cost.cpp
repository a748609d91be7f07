#include "library/streaming/block_cost.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "engine/evaluation/explain.hpp"
#include "engine/evaluation/needed_kernels.hpp"
#include "engine/evaluation/peak.hpp"
#include "library/ops/support.hpp"

namespace tenure::streaming {
namespace {

using graph::NodePtr;

std::size_t memory_of(const Tensor& x) { return runtime::allocated_bytes(byte_size(x.shape(), x.dtype())); }

/// Plans a block's kernels on placeholder tensors, which have no memory, and adds up the memory that they would need.
class DryRun final : public BlockExecutor {
 public:
  /// Sees the roots of each evaluation.
  using Observer = std::function<void(std::span<const NodePtr>)>;

  DryRun(const JobGraph& graph, Observer observe) : graph_(graph), observe_(std::move(observe)) {}

  Tensor read(const VertexBox& part) override {
    Tensor values = earlier_result(part).values;
    cost.read_bytes += memory_of(values);
    return values;
  }

  Tensor external(std::size_t vertex) override {
    return graph_[vertex].takes_no_memory() ? core::wrap(graph_[vertex].node)
                                            : earlier_result(graph_.all_of(vertex)).values;
  }

  Piece earlier_result(const VertexBox& part) override {
    // As in a real run, two uses of one part read one tensor.
    const auto known = parts_.try_emplace(part, placeholder(graph_[part.vertex].dtype(), extents_of(part.box))).first;
    return {part.box, known->second};
  }

  Piece carried(const VertexBox& part) override { return earlier_result(part); }
  void carry(std::size_t /*scan*/, Piece piece) override { cost.state_bytes += memory_of(piece.values); }

  void materialize(std::span<Tensor* const> tensors) override {
    std::vector<NodePtr> nodes;
    for (const Tensor* tensor : tensors) nodes.push_back(core::node_of(*tensor));
    if (observe_) observe_(nodes);
    cost.work_bytes = std::max(cost.work_bytes, materialized_bytes_ + engine::peak_bytes(nodes));
    materialized_bytes_ = 0;
    for (Tensor* tensor : tensors) {
      materialized_bytes_ += memory_of(*tensor);
      *tensor = placeholder(tensor->dtype(), tensor->shape());
    }
  }

  Tensor placeholder(DType dtype, const Shape& shape) const {
    runtime::Context& context = graph_.context();
    const auto nothing = std::make_shared<runtime::Buffer>(context.pool(), 0, byte_size(shape, dtype), nullptr);
    return core::wrap(graph::make_input(context, dtype, shape, nothing));
  }

  BlockCost cost;

 private:
  const JobGraph& graph_;
  std::map<VertexBox, Tensor> parts_;
  const Observer observe_;
  /// The size of the previous `materialize` call's results, which are still alive during the next one.
  std::size_t materialized_bytes_ = 0;
};

/// The number of distinct boxes of a Merged vertex's result that its blocks contribute to. Each has its own merge tree.
std::size_t result_box_count(const JobGraph& graph, const Goal& goal) {
  const AxisMask reduced = loops_of(graph, graph[goal.part.vertex]).reduced;
  std::int64_t count = 1;
  for (const std::size_t axis : goal.tiling.cut_axes()) {
    if (!has_axis(reduced, axis)) count *= ceil_div(goal.tiling.extents()[axis], goal.tiling.block_shape()[axis]);
  }
  return static_cast<std::size_t>(count);
}

BlockCost cost_of_one(const JobGraph& graph, const Pass& pass, std::int64_t block,
                      const DryRun::Observer& observe = {}) {
  DryRun run(graph, observe);
  std::vector<Partial> results = make_block(graph, pass, block, pass.demand(graph, block), run);
  BlockCost cost = run.cost;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Goal& goal = pass.goals[i];
    const Vertex& vertex = graph[goal.part.vertex];
    // A block may yield fewer than `k` entries of a `topk`, but merging grows them to `k`, so count the full size.
    if (goal.merges(graph) && vertex.rows)
      results[i] = {run.earlier_result({goal.part.vertex, result_box(graph, vertex, goal.box_of(block))}).values};
    std::size_t own_bytes = 0;
    for (const Tensor& tensor : results[i]) own_bytes += memory_of(tensor);
    cost.result_bytes += own_bytes;
    if (!goal.merges(graph) || pass.block_count() == 1) continue;
    const std::size_t boxes = result_box_count(graph, goal);
    cost.state_bytes += own_bytes * boxes * MergeTree::depth_for(pass.block_count() / static_cast<std::int64_t>(boxes));
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!pass.goals[i].merges(graph) || pass.block_count() == 1) continue;
    DryRun merge(graph, observe);
    Partial later;
    for (const Tensor& tensor : results[i]) later.push_back(merge.placeholder(tensor.dtype(), tensor.shape()));
    make_merge(graph[pass.goals[i].part.vertex], results[i], later, merge);
    cost.work_bytes = std::max(cost.work_bytes, cost.result_bytes + merge.cost.work_bytes);
  }
  return cost;
}

/// The blocks to measure, since planning all would take too long: the tiling's samples, and the blocks that read, store
/// and compute the most.
std::set<std::int64_t> representative_blocks(const JobGraph& graph, const Pass& pass) {
  std::array<std::pair<std::size_t, std::int64_t>, 3> largest{};
  for (std::int64_t block = 0; block < pass.block_count(); ++block) {
    std::array<std::size_t, 3> totals{};
    for (const auto& [position, boxes] : pass.demand(graph, block)) {
      const Vertex& vertex = graph[position];
      const std::size_t measure = vertex.strategy == Strategy::File ? 0 : ir::is_always_stored(vertex.kind()) ? 1 : 2;
      for (const Box& box : boxes) totals[measure] += runtime::allocated_bytes(vertex.bytes_of(box));
    }
    for (std::size_t measure = 0; measure < totals.size(); ++measure) {
      if (totals[measure] > largest[measure].first) largest[measure] = {totals[measure], block};
    }
  }
  const std::vector<std::int64_t> samples = pass.goals[0].tiling.samples();
  std::set<std::int64_t> blocks(samples.begin(), samples.end());
  for (const auto& [size_bytes, block] : largest) blocks.insert(block);
  return blocks;
}

}  // namespace

BlockCost block_cost(const JobGraph& graph, const Pass& pass) {
  BlockCost largest;
  for (const std::int64_t block : representative_blocks(graph, pass)) {
    const BlockCost cost = cost_of_one(graph, pass, block);
    for (const auto bytes :
         {&BlockCost::read_bytes, &BlockCost::result_bytes, &BlockCost::work_bytes, &BlockCost::state_bytes})
      largest.*bytes = std::max(largest.*bytes, cost.*bytes);
  }
  return largest;
}

void add_block_kernels(const JobGraph& graph, const Pass& pass, runtime::KernelCache::Generators& kernels) {
  for (const std::int64_t block : std::set<std::int64_t>{0, pass.block_count() - 1})
    cost_of_one(graph, pass, block,
                [&](std::span<const NodePtr> roots) { engine::add_needed_kernels(roots, kernels); });
}

std::string describe_block(const JobGraph& graph, const Pass& pass) {
  std::string text;
  DryRun run(graph, [&](std::span<const NodePtr> roots) { text += engine::explain_kernels(roots); });
  make_block(graph, pass, 0, pass.demand(graph, 0), run);
  return text;
}

}  // namespace tenure::streaming
