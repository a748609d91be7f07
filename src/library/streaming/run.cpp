#include "library/streaming/run.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "library/ops/update.hpp"
#include "library/streaming/rules.hpp"
#include "library/streaming/segments.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::streaming {
namespace {

using graph::NodePtr;
using PassResults = std::map<VertexBox, Tensor>;

void evaluate(const Tensor& x) { engine::evaluate({&core::node_of(x), 1}); }

runtime::Place place_of(const Tensor& packed) {
  return runtime::place_of(core::context_of(packed), engine::buffer_of(core::node_of(packed)));
}

class OnDevice final : public BlockExecutor {
 public:
  OnDevice(const JobGraph& graph, const PassResults& made) : graph_(graph), made_(made) {}

  std::vector<Partial> make(const Pass& pass, ReadBlock block) {
    reads_ = std::move(block.reads);
    return make_block(graph_, pass, block.number, block.demand, *this);
  }

  Tensor read(const VertexBox& part) override {
    return core::wrap(graph::make_input(graph_.context(), graph_[part.vertex].dtype(), extents_of(part.box),
                                        std::move(reads_.at(part))));
  }

  Tensor external(std::size_t vertex) override { return core::wrap(graph_[vertex].node); }

  Piece earlier_result(const VertexBox& part) override {
    for (auto known = made_.lower_bound({part.vertex}); known != made_.end() && known->first.vertex == part.vertex;
         ++known) {
      if (contains(known->first.box, part.box)) return {known->first.box, known->second};
    }
    broken("what a block needs is made before it");
  }

  Piece carried(const VertexBox& part) override { return scans_.at(part.vertex); }
  void carry(std::size_t scan, Piece piece) override { scans_.insert_or_assign(scan, std::move(piece)); }

  void materialize(std::span<Tensor* const> tensors) override {
    std::vector<NodePtr> nodes;
    for (const Tensor* tensor : tensors) nodes.push_back(core::node_of(*tensor));
    engine::evaluate(nodes);
  }

 private:
  const JobGraph& graph_;
  const PassResults& made_;
  std::map<VertexBox, runtime::BufferPtr> reads_;
  std::map<std::size_t, Piece> scans_;
};

/// Assembles a goal's result in memory from the results of its blocks.
class ResultAssembler {
 public:
  ResultAssembler(const JobGraph& graph, const Goal& goal, BlockExecutor& executor)
      : graph_(graph), goal_(goal), vertex_(graph[goal.part.vertex]), executor_(executor) {}

  void add(std::int64_t block, Partial values) {
    if (!goal_.merges(graph_)) return place(goal_.box_of(block), values[0]);
    trees_[result_box(graph_, vertex_, goal_.box_of(block))].add(std::move(values), merge());
  }

  Tensor finish() && {
    for (auto& [box, tree] : trees_) place(box, reshape(std::move(tree).finish(merge()).back(), extents_of(box)));
    return std::move(whole_).value();
  }

 private:
  MergeTree::Merge merge() const {
    return
        [this](const Partial& earlier, const Partial& later) { return make_merge(vertex_, earlier, later, executor_); };
  }

  void place(const Box& box, const Tensor& values) {
    const Box& wanted = goal_.part.box;
    if (box == wanted) {
      whole_ = values;
      return;
    }
    // A scan's blocks also cover elements outside the goal's box.
    const std::optional<Box> common = contains(wanted, box) ? box : clipped(wanted, box);
    if (!common) return;
    const engine::RecordOnly record_only;
    runtime::Context& context = graph_.context();
    const Shape shape = extents_of(wanted);
    ir::Layout layout = restricted(ir::packed_layout(shape), relative_to(wanted, *common));
    std::optional<Tensor> offset;
    if (context.properties().compiles_each_offset)
      offset = core::scalar_tensor("stream", std::exchange(layout.offset, 0), int64, context);
    // Nothing else holds the old value, so this is done in place.
    whole_ = ops::update(whole_ ? *whole_ : ops::uninitialised(shape, vertex_.dtype(), context), layout,
                         view_of(values, box, *common), offset);
    evaluate(*whole_);
  }

  const JobGraph& graph_;
  const Goal& goal_;
  const Vertex& vertex_;
  BlockExecutor& executor_;
  std::map<Box, MergeTree> trees_;
  std::optional<Tensor> whole_;
};

void hold(const JobGraph& graph, const SegmentedPass& segmented, PassResults& made) {
  OnDevice device(graph, made);
  std::vector<ResultAssembler> assemblers;
  assemblers.reserve(segmented.pass.goals.size());
  for (const Goal& goal : segmented.pass.goals) assemblers.emplace_back(graph, goal, device);
  SegmentReader reader(graph, segmented);
  for (std::int64_t segment = 0; segment < segmented.segment_count(); ++segment) {
    for (ReadBlock& block : reader.take(segment)) {
      runtime::poll();
      const std::int64_t number = block.number;
      std::vector<Partial> results = device.make(segmented.pass, std::move(block));
      for (std::size_t i = 0; i < results.size(); ++i) assemblers[i].add(number, std::move(results[i]));
    }
  }
  for (std::size_t i = 0; i < assemblers.size(); ++i)
    made.emplace(segmented.pass.goals[i].part, std::move(assemblers[i]).finish());
}

void write(const JobGraph& graph, const SegmentedPass& segmented, const PassResults& made, runtime::ByteSink& sink) {
  OnDevice device(graph, made);
  SegmentWriter writer(graph, segmented, sink);
  SegmentReader reader(graph, segmented);
  for (std::int64_t segment = 0; segment < segmented.segment_count(); ++segment) {
    std::vector<ComputedBlock> results;
    for (ReadBlock& block : reader.take(segment)) {
      runtime::poll();
      Box box = segmented.pass.goals[0].box_of(block.number);
      results.push_back({std::move(box), place_of(device.make(segmented.pass, std::move(block))[0][0])});
    }
    writer.put(std::move(results));
  }
  writer.finish();
}

/// In a dry run: counts the work of the first block, and multiplies it by the number of blocks.
void count_work(const JobGraph& graph, const SegmentedPass& segmented, PassResults& made, runtime::WorkCount& work) {
  runtime::Context& context = graph.context();
  const runtime::WorkCount before = work;
  const std::int64_t others = segmented.pass.block_count() - 1;
  const std::int64_t uploaded_bytes = context.counters().uploaded_bytes;
  OnDevice(graph, made).make(segmented.pass, std::move(SegmentReader(graph, segmented).read(0, 1)[0]));

  context.counters().uploaded_bytes += others * (context.counters().uploaded_bytes - uploaded_bytes);
  const std::vector own(work.launches.begin() + std::ssize(before.launches), work.launches.end());
  for (std::int64_t block = 0; block < others; ++block) std::ranges::copy(own, std::back_inserter(work.launches));
  for (const auto flops : {&runtime::WorkCount::matmul_flops_float32, &runtime::WorkCount::matmul_flops_float64})
    work.*flops += static_cast<double>(others) * (work.*flops - before.*flops);
  for (const Goal& goal : segmented.pass.goals) {
    const Vertex& vertex = graph[goal.part.vertex];
    if (goal.is_written) {
      context.counters().downloaded_bytes += static_cast<std::int64_t>(vertex.bytes_of(goal.part.box));
    } else {
      evaluate(made.emplace(goal.part, ops::uninitialised(extents_of(goal.part.box), vertex.dtype(), context))
                   .first->second);
    }
  }
}

}  // namespace

PassResults run_passes(const JobGraph& graph, std::span<const SegmentedPass> passes, runtime::ByteSink* sink) {
  PassResults made;
  for (const SegmentedPass& segmented : passes) {
    if (runtime::WorkCount* work = graph.context().backend().work_count()) {
      count_work(graph, segmented, made, *work);
    } else if (segmented.pass.goals[0].is_written) {
      write(graph, segmented, made, *sink);
    } else {
      hold(graph, segmented, made);
    }
    for (const VertexBox& part : segmented.releases) made.erase(part);
  }
  return made;
}

}  // namespace tenure::streaming
