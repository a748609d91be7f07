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
using Made = std::map<Part, Tensor>;

void evaluate(const Tensor& x) { schedule::evaluate({&ops::node_of(x), 1}); }

runtime::Place place_of(const Tensor& packed) {
  return runtime::place_of(ops::context_of(packed), schedule::buffer_of(ops::node_of(packed)));
}

class OnDevice final : public Workplace {
 public:
  OnDevice(const JobGraph& graph, const Made& made) : graph_(graph), made_(made) {}

  std::vector<Partial> make(const Pass& pass, ReadBlock block) {
    reads_ = std::move(block.reads);
    return make_block(graph_, pass, block.number, block.demand, *this);
  }

  Tensor read(const Part& part) override {
    return ops::wrap(graph::make_input(graph_.context(), graph_[part.vertex].dtype(), extents_of(part.box),
                                       std::move(reads_.at(part))));
  }

  Tensor given(std::size_t vertex) override { return ops::wrap(graph_[vertex].node); }

  Piece made(const Part& part) override {
    for (auto known = made_.lower_bound({part.vertex}); known != made_.end() && known->first.vertex == part.vertex;
         ++known) {
      if (contains(known->first.box, part.box)) return {known->first.box, known->second};
    }
    broken("what a block needs is made before it");
  }

  Piece carried(const Part& part) override { return scans_.at(part.vertex); }
  void carry(std::size_t scan, Piece piece) override { scans_.insert_or_assign(scan, std::move(piece)); }

  void settle(std::span<Tensor* const> tensors) override {
    std::vector<NodePtr> nodes;
    for (const Tensor* tensor : tensors) nodes.push_back(ops::node_of(*tensor));
    schedule::evaluate(nodes);
  }

 private:
  const JobGraph& graph_;
  const Made& made_;
  std::map<Part, runtime::BufferPtr> reads_;
  std::map<std::size_t, Piece> scans_;
};

/// Puts together the result of a goal that is held.
class Assembly {
 public:
  Assembly(const JobGraph& graph, const Goal& goal, Workplace& workplace)
      : graph_(graph), goal_(goal), vertex_(graph[goal.part.vertex]), workplace_(workplace) {}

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
    return [this](const Partial& earlier, const Partial& later) {
      return make_merge(vertex_, earlier, later, workplace_);
    };
  }

  void place(const Box& box, const Tensor& values) {
    const Box& wanted = goal_.part.box;
    if (box == wanted) {
      whole_ = values;
      return;
    }
    // A scan passes through more than is wanted of it.
    const std::optional<Box> common = contains(wanted, box) ? box : clipped(wanted, box);
    if (!common) return;
    const schedule::RecordOnly record_only;
    runtime::Context& context = graph_.context();
    const Shape shape = extents_of(wanted);
    ir::Layout layout = restricted(ir::packed_layout(shape), relative_to(wanted, *common));
    std::optional<Tensor> offset;
    // A plugin compiles anew for each layout.
    if (!context.backend().has_addresses())
      offset = ops::scalar_tensor("stream", std::exchange(layout.offset, 0), int64, context);
    // Nothing else holds the old value, so this is done in place.
    whole_ = ops::update(whole_ ? *whole_ : ops::uninitialised(shape, vertex_.dtype(), context), layout,
                         view_of(values, box, *common), offset);
    evaluate(*whole_);
  }

  const JobGraph& graph_;
  const Goal& goal_;
  const Vertex& vertex_;
  Workplace& workplace_;
  std::map<Box, MergeTree> trees_;
  std::optional<Tensor> whole_;
};

void hold(const JobGraph& graph, const Leg& leg, Made& made) {
  OnDevice device(graph, made);
  std::vector<Assembly> assemblies;
  assemblies.reserve(leg.pass.goals.size());
  for (const Goal& goal : leg.pass.goals) assemblies.emplace_back(graph, goal, device);
  SegmentReader reader(graph, leg);
  for (std::int64_t segment = 0; segment < leg.segment_count(); ++segment) {
    for (ReadBlock& block : reader.take(segment)) {
      runtime::poll();
      const std::int64_t number = block.number;
      std::vector<Partial> results = device.make(leg.pass, std::move(block));
      for (std::size_t i = 0; i < results.size(); ++i) assemblies[i].add(number, std::move(results[i]));
    }
  }
  for (std::size_t i = 0; i < assemblies.size(); ++i)
    made.emplace(leg.pass.goals[i].part, std::move(assemblies[i]).finish());
}

void write(const JobGraph& graph, const Leg& leg, const Made& made, runtime::ByteSink& sink) {
  OnDevice device(graph, made);
  SegmentWriter writer(graph, leg, sink);
  SegmentReader reader(graph, leg);
  for (std::int64_t segment = 0; segment < leg.segment_count(); ++segment) {
    std::vector<MadeBlock> results;
    for (ReadBlock& block : reader.take(segment)) {
      runtime::poll();
      Box box = leg.pass.goals[0].box_of(block.number);
      results.push_back({std::move(box), place_of(device.make(leg.pass, std::move(block))[0][0])});
    }
    writer.put(std::move(results));
  }
  writer.finish();
}

/// On a stand-in device the first block stands for all.
void rehearse(const JobGraph& graph, const Leg& leg, Made& made) {
  runtime::Context& context = graph.context();
  runtime::Tally& tally = context.tally();
  const runtime::Tally before = tally;
  const std::int64_t others = leg.pass.block_count() - 1;
  const std::int64_t uploaded_bytes = context.counters().uploaded_bytes;
  OnDevice(graph, made).make(leg.pass, std::move(SegmentReader(graph, leg).read(0, 1)[0]));

  context.counters().uploaded_bytes += others * (context.counters().uploaded_bytes - uploaded_bytes);
  const std::vector own(tally.launches.begin() + std::ssize(before.launches), tally.launches.end());
  for (std::int64_t block = 0; block < others; ++block) std::ranges::copy(own, std::back_inserter(tally.launches));
  for (const auto flops : {&runtime::Tally::matmul_flops_float32, &runtime::Tally::matmul_flops_float64})
    tally.*flops += static_cast<double>(others) * (tally.*flops - before.*flops);
  for (const Goal& goal : leg.pass.goals) {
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

Made run_legs(const JobGraph& graph, std::span<const Leg> legs, runtime::ByteSink* sink) {
  Made made;
  for (const Leg& leg : legs) {
    if (graph.context().is_stand_in()) {
      rehearse(graph, leg, made);
    } else if (leg.pass.goals[0].is_written) {
      write(graph, leg, made, *sink);
    } else {
      hold(graph, leg, made);
    }
    for (const Part& part : leg.releases) made.erase(part);
  }
  return made;
}

}  // namespace tenure::streaming
