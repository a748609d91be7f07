#include "library/streaming/carrying.hpp"

#include <algorithm>
#include <bit>

#include "library/streaming/rules.hpp"

namespace tenure::streaming {
namespace {

/// The boxes of one scan that the blocks have used so far.
struct Trail {
  Box all;
  std::optional<Box> latest = std::nullopt;
  bool is_broken = false;

  void add(const Box& box, std::size_t axis) {
    Box before = box;
    before[axis] = {box[axis].start - 1};
    is_broken = is_broken || (box[axis].start > 0 && !(latest && contains(*latest, before)));
    all = hull(all, box);
    latest = box;
  }
};

/// Of the last scan that cannot be carried: all that the blocks use.
std::optional<VertexBox> last_broken_scan(const JobGraph& graph, const Goal& goal) {
  std::map<std::size_t, Trail> trails;
  for (std::int64_t block = 0; block < goal.tiling.count(); ++block) {
    for (const auto& [vertex, boxes] : demand_for(graph, goal.wants(graph, block), goal.shared)) {
      if (graph[vertex].strategy != Strategy::Carried) continue;
      Trail& trail = trails.try_emplace(vertex, Trail{boxes[0]}).first->second;
      for (const Box& box : boxes) trail.add(box, scan_axis(graph[vertex]));
      trail.is_broken = trail.is_broken || boxes.size() > 1;
    }
  }
  for (auto trail = trails.rbegin(); trail != trails.rend(); ++trail) {
    if (trail->second.is_broken) return VertexBox{trail->first, trail->second.all};
  }
  return std::nullopt;
}

void cut_along_scan(const JobGraph& graph, Goal& goal, const BlockSizes& sizes) {
  const Vertex& scan = graph[goal.part.vertex];
  const std::size_t axis = scan_axis(scan);
  const double row_bytes =
      static_cast<double>(scan.bytes_of(goal.space)) / static_cast<double>(goal.space[axis].extent);
  const auto rows = static_cast<std::uint64_t>(std::max(sizes.block_bytes / row_bytes, 1.0));
  goal.tiling = Tiling(extents_of(goal.space));
  goal.tiling.cut(axis, static_cast<std::int64_t>(std::bit_floor(rows)));
}

}  // namespace

void make_scans_follow(const JobGraph& graph, Goal& goal, const BlockSizes& sizes) {
  while (const std::optional<VertexBox> scan = last_broken_scan(graph, goal)) {
    if (scan->vertex == goal.part.vertex) {
      cut_along_scan(graph, goal, sizes);
    } else {
      goal.shared.push_back(*scan);
    }
  }
}

}  // namespace tenure::streaming
