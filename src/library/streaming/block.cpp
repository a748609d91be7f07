#include "library/streaming/block.hpp"

#include <algorithm>
#include <set>

#include "engine/evaluation/batches.hpp"
#include "library/ops/support.hpp"
#include "library/streaming/rules.hpp"

namespace tenure::streaming {
namespace {

using graph::NodePtr;

Tensor copy_of(const Tensor& x) { return core::wrap(engine::record_copy(core::node_of(x))); }

/// Evaluates the tensors. If one is a view of all of its base, the base is evaluated; any other view is copied first.
void materialize(const std::vector<Tensor*>& tensors, BlockExecutor& executor) {
  std::vector<Shape> shapes;
  for (Tensor* tensor : tensors) {
    shapes.push_back(tensor->shape());
    *tensor = core::wrap(NodePtr(graph::base_of(core::node_of(contiguous(*tensor)))));
  }
  executor.materialize(tensors);
  for (std::size_t i = 0; i < tensors.size(); ++i) *tensors[i] = reshape(*tensors[i], shapes[i]);
}

class BlockRecorder {
 public:
  BlockRecorder(const JobGraph& graph, BlockExecutor& executor) : graph_(graph), executor_(executor) {}

  std::vector<Partial> run(const Pass& pass, std::int64_t block, const Demand& demand) && {
    std::vector<std::vector<BoxRequest>> requests;
    for (const Goal& goal : pass.goals) {
      for (const BoxRequest& request : requests.emplace_back(goal.requests(graph_, block)))
        wanted_.insert(graph_.base_of(request.part.vertex));
    }
    for (const auto& [vertex, boxes] : demand) {
      for (const Box& box : boxes) pieces_[vertex].push_back({box, make({vertex, box})});
      if (work_ > engine::max_kernel_work) materialize_open_pieces(vertex);
    }

    std::vector<Partial> results;
    for (const Goal& goal : pass.goals) {
      std::vector<Tensor> values;
      for (const BoxRequest& request : requests[results.size()]) values.push_back(values_of(request.part));
      results.push_back(
          goal.merges(graph_) ? partial_result(graph_, graph_[goal.part.vertex], goal.box_of(block), values) : values);
    }
    finish(results);
    return results;
  }

 private:
  Tensor values_of(const VertexBox& part) {
    const Vertex& vertex = graph_[part.vertex];
    if (vertex.strategy == Strategy::View) {
      const std::size_t input = vertex.inputs[0];
      const Shape shape = extents_of(part.box);
      if (graph_[input].strategy == Strategy::External)
        return core::view(values_of(graph_.all_of(input)), shape, restricted(vertex.operation.layout, part.box));
      const Cover source = cover_of(graph_, vertex, part.box);
      return core::view(values_of({input, source.box}), shape, source.layout);
    }
    if (const auto own = pieces_.find(part.vertex); own != pieces_.end()) {
      for (const Piece& piece : own->second) {
        if (contains(piece.box, part.box)) return view_of(piece.values, piece.box, part.box);
      }
    }
    const Piece whole = vertex.strategy == Strategy::External
                            ? Piece{whole_box(vertex.shape()), executor_.external(part.vertex)}
                            : executor_.earlier_result(part);
    taken_.insert(graph::base_of(core::node_of(whole.values)).get());
    return view_of(whole.values, whole.box, part.box);
  }

  Tensor make(const VertexBox& part) {
    const Vertex& vertex = graph_[part.vertex];
    if (vertex.strategy == Strategy::File) return executor_.read(part);
    std::vector<Tensor> inputs;
    for (const VertexBox& input : inputs_for(graph_, vertex, part.box)) inputs.push_back(values_of(input));
    const Tensor values = compute(graph_, vertex, part.box, inputs);
    work_ += vertex.work;
    return vertex.strategy == Strategy::Carried ? continued(part, values) : values;
  }

  /// Turns the scan of one box (`own`) into the scan from the start of the axis, by combining it with the last row of
  /// the previous block.
  Tensor continued(const VertexBox& part, const Tensor& own) {
    const Vertex& scan = graph_[part.vertex];
    Box before = part.box;
    Range& row = before[scan_axis(scan)];
    if (row.start == 0) return own;
    row = {row.start - 1};
    const Piece latest = executor_.carried({part.vertex, before});
    return combined(scan.operation.reducer, view_of(latest.values, latest.box, before), own);
  }

  /// Materialises the pieces that later vertices still need, so that a long program does not fuse into one huge kernel.
  void materialize_open_pieces(std::size_t latest) {
    std::vector<Tensor*> open;
    std::erase_if(pieces_, [&](const auto& entry) {
      return graph_[entry.first].last_user <= latest && !wanted_.contains(entry.first) &&
             graph_[entry.first].strategy != Strategy::Carried;
    });
    for (auto& [vertex, pieces] : pieces_) {
      for (Piece& piece : pieces) open.push_back(&piece.values);
    }
    materialize(open, executor_);
    work_ = 0;
  }

  void finish(std::vector<Partial>& results) {
    std::vector<std::pair<std::size_t, Piece>> scans;
    for (auto& [vertex, pieces] : pieces_) {
      if (graph_[vertex].strategy == Strategy::Carried) scans.emplace_back(vertex, std::move(pieces[0]));
    }
    // Drop the intermediate pieces first. The engine would store any that is still referenced, and could not reuse its
    // buffer.
    pieces_.clear();
    std::vector<Tensor*> outputs;
    for (Partial& result : results) {
      for (Tensor& tensor : result) {
        tensor = contiguous(tensor);
        if (!taken_.insert(graph::base_of(core::node_of(tensor)).get()).second) tensor = copy_of(tensor);
        outputs.push_back(&tensor);
      }
    }
    for (auto& [vertex, piece] : scans) outputs.push_back(&piece.values);
    materialize(outputs, executor_);
    for (auto& [vertex, piece] : scans) executor_.carry(vertex, std::move(piece));
  }

  const JobGraph& graph_;
  BlockExecutor& executor_;
  const engine::RecordOnly record_only_;
  std::map<std::size_t, std::vector<Piece>> pieces_;
  std::set<std::size_t> wanted_;
  /// Nodes whose buffers belong to something else, or are already a result. A result that is one of these is copied.
  std::set<const graph::Node*> taken_;
  /// The total work of the operations recorded since the last materialisation.
  std::int64_t work_ = 0;
};

}  // namespace

Demand Pass::demand(const JobGraph& graph, std::int64_t block) const {
  std::vector<BoxRequest> requests;
  std::vector<VertexBox> shared;
  for (const Goal& goal : goals) {
    std::ranges::move(goal.requests(graph, block), std::back_inserter(requests));
    std::ranges::copy(goal.shared, std::back_inserter(shared));
  }
  return demand_for(graph, requests, shared);
}

std::vector<Partial> make_block(const JobGraph& graph, const Pass& pass, std::int64_t block, const Demand& demand,
                                BlockExecutor& executor) {
  return BlockRecorder(graph, executor).run(pass, block, demand);
}

Partial make_merge(const Vertex& vertex, const Partial& earlier, const Partial& later, BlockExecutor& executor) {
  const engine::RecordOnly record_only;
  Partial both = merged(vertex, earlier, later);
  std::vector<Tensor*> outputs;
  for (Tensor& tensor : both) outputs.push_back(&tensor);
  materialize(outputs, executor);
  return both;
}

}  // namespace tenure::streaming
