#include "library/streaming/demand.hpp"

#include <algorithm>

#include "library/streaming/rules.hpp"

namespace tenure::streaming {
namespace {

/// Whether the hull of two boxes has a larger step than either. The hull of two distant rows has no extra elements, but
/// its large step would enlarge the boxes of the inputs, so such boxes are not joined.
bool has_new_step(const Box& both, const Box& a, const Box& b) {
  for (std::size_t axis = 0; axis < both.size(); ++axis) {
    if (both[axis].step > std::max(a[axis].step, b[axis].step)) return true;
  }
  return false;
}

void add_box(std::vector<Box>& boxes, Box box) {
  for (auto known = boxes.begin(); known != boxes.end();) {
    Box both = hull(*known, box);
    if (volume(both) - volume(box) > volume(*known) || has_new_step(both, *known, box)) {
      ++known;
      continue;
    }
    box = std::move(both);
    boxes.erase(known);
    known = boxes.begin();
  }
  boxes.push_back(std::move(box));
}

/// Propagates requested boxes backwards through the graph to the files. A vertex is visited after all its users.
class Walk {
 public:
  Walk(const JobGraph& graph, std::span<const BoxRequest> requests, std::span<const VertexBox> ready)
      : graph_(graph), ready_(ready) {
    for (const BoxRequest& request : requests) add_request(request.part, request.computes_vertex);
  }

  bool is_done() const { return open_.empty(); }
  std::size_t next_vertex() const { return open_.rbegin()->first; }
  std::vector<Box>& next_boxes() { return open_.rbegin()->second; }

  void visit_next() {
    auto entry = open_.extract(next_vertex());
    for (const Box& box : entry.mapped()) {
      for (VertexBox& input : inputs_for(graph_, graph_[entry.key()], box)) add_request(std::move(input), false);
    }
    demand_.insert(std::move(entry));
  }

  Demand finish() && {
    while (!is_done()) visit_next();
    return std::move(demand_);
  }

 private:
  void add_request(VertexBox part, bool computes_vertex) {
    while (graph_[part.vertex].strategy == Strategy::View) {
      const Vertex& view = graph_[part.vertex];
      part = {view.inputs[0], cover_of(graph_, view, part.box).box};
    }
    const Vertex& vertex = graph_[part.vertex];
    const auto holds_it = [&](const VertexBox& made) {
      return made.vertex == part.vertex && contains(made.box, part.box);
    };
    if (vertex.strategy == Strategy::External ||
        (!computes_vertex && (vertex.is_materialized || std::ranges::any_of(ready_, holds_it))))
      return;
    add_box(open_[part.vertex], computable_box(vertex, std::move(part.box)));
  }

  const JobGraph& graph_;
  std::span<const VertexBox> ready_;
  Demand open_;
  Demand demand_;
};

/// A scalar or a fill is not worth storing: computing it in each block costs nothing.
bool is_worth_making_once(const JobGraph& graph, const Vertex& vertex, const Box& box) {
  const auto is_tensor = [&](std::size_t input) { return element_count(graph[graph.base_of(input)].shape()) > 1; };
  return vertex.depends_on_file || (volume(box) > 1 && std::ranges::any_of(vertex.inputs, is_tensor));
}

}  // namespace

Demand demand_for(const JobGraph& graph, std::span<const BoxRequest> requests, std::span<const VertexBox> ready) {
  return Walk(graph, requests, ready).finish();
}

std::vector<VertexBox> common_parts(const JobGraph& graph, std::span<const BoxRequest> one,
                                    std::span<const BoxRequest> other) {
  std::vector<VertexBox> common;
  Walk first(graph, one, {});
  Walk second(graph, other, {});
  while (!first.is_done() && !second.is_done()) {
    const std::size_t vertex = first.next_vertex();
    if (vertex != second.next_vertex()) {
      (vertex > second.next_vertex() ? first : second).visit_next();
      continue;
    }
    const auto computes_vertex = [&](const BoxRequest& request) {
      return request.computes_vertex && request.part.vertex == vertex;
    };
    for (const Box& box : std::vector(first.next_boxes())) {
      if (std::ranges::any_of(one, computes_vertex) || !is_worth_making_once(graph, graph[vertex], box)) continue;
      if (std::erase(second.next_boxes(), box) == 0) continue;
      std::erase(first.next_boxes(), box);
      common.push_back({vertex, box});
    }
    first.visit_next();
    second.visit_next();
  }
  return common;
}

Cover cover_of(const JobGraph& graph, const Vertex& view, const Box& box) {
  return cover(graph[view.inputs[0]].shape(), extents_of(box), restricted(view.operation.layout, box));
}

std::vector<VertexBox> reads_of(const JobGraph& graph, const Demand& demand) {
  std::vector<VertexBox> reads;
  for (const auto& [vertex, boxes] : demand) {
    if (graph[vertex].strategy != Strategy::File) continue;
    for (const Box& box : boxes) reads.push_back({vertex, box});
  }
  std::ranges::sort(reads);
  return reads;
}

}  // namespace tenure::streaming
