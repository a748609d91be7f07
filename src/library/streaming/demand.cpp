#include "library/streaming/demand.hpp"

#include <algorithm>

#include "library/streaming/rules.hpp"

namespace tenure::streaming {
namespace {

/// Two distant rows have a hull of no more elements than theirs, but its long step would widen whatever it comes from.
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

/// Goes from the wants back to the files. A vertex is passed once all its users have been.
class Walk {
 public:
  Walk(const JobGraph& graph, std::span<const Want> wants, std::span<const VertexBox> ready) : graph_(graph), ready_(ready) {
    for (const Want& want : wants) request(want.part, want.is_own);
  }

  bool is_done() const { return open_.empty(); }
  std::size_t next_vertex() const { return open_.rbegin()->first; }
  std::vector<Box>& next_boxes() { return open_.rbegin()->second; }

  void pass() {
    auto entry = open_.extract(next_vertex());
    for (const Box& box : entry.mapped()) {
      for (VertexBox& input : inputs_for(graph_, graph_[entry.key()], box)) request(std::move(input), false);
    }
    demand_.insert(std::move(entry));
  }

  Demand finish() && {
    while (!is_done()) pass();
    return std::move(demand_);
  }

 private:
  void request(VertexBox part, bool is_own) {
    while (graph_[part.vertex].strategy == Strategy::View) {
      const Vertex& view = graph_[part.vertex];
      part = {view.inputs[0], cover_of(graph_, view, part.box).box};
    }
    const Vertex& vertex = graph_[part.vertex];
    const auto holds_it = [&](const VertexBox& made) { return made.vertex == part.vertex && contains(made.box, part.box); };
    if (vertex.strategy == Strategy::Given || (!is_own && (vertex.is_kept || std::ranges::any_of(ready_, holds_it)))) return;
    add_box(open_[part.vertex], computable_box(vertex, std::move(part.box)));
  }

  const JobGraph& graph_;
  std::span<const VertexBox> ready_;
  Demand open_;
  Demand demand_;
};

/// A number, or a fill, costs nothing where it is used.
bool is_worth_making_once(const JobGraph& graph, const Vertex& vertex, const Box& box) {
  const auto is_tensor = [&](std::size_t input) { return element_count(graph[graph.base_of(input)].shape()) > 1; };
  return vertex.flows || (volume(box) > 1 && std::ranges::any_of(vertex.inputs, is_tensor));
}

}  // namespace

Demand demand_for(const JobGraph& graph, std::span<const Want> wants, std::span<const VertexBox> ready) {
  return Walk(graph, wants, ready).finish();
}

std::vector<VertexBox> common_parts(const JobGraph& graph, std::span<const Want> one, std::span<const Want> other) {
  std::vector<VertexBox> common;
  Walk first(graph, one, {});
  Walk second(graph, other, {});
  while (!first.is_done() && !second.is_done()) {
    const std::size_t vertex = first.next_vertex();
    if (vertex != second.next_vertex()) {
      (vertex > second.next_vertex() ? first : second).pass();
      continue;
    }
    const auto is_own = [&](const Want& want) { return want.is_own && want.part.vertex == vertex; };
    for (const Box& box : std::vector(first.next_boxes())) {
      if (std::ranges::any_of(one, is_own) || !is_worth_making_once(graph, graph[vertex], box)) continue;
      if (std::erase(second.next_boxes(), box) == 0) continue;
      std::erase(first.next_boxes(), box);
      common.push_back({vertex, box});
    }
    first.pass();
    second.pass();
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
