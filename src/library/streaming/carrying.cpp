#include "library/streaming/carrying.hpp"

#include <algorithm>
#include <bit>

#include "library/streaming/rules.hpp"

namespace tenure::streaming {
namespace {

/// Tracks which boxes of one scan the blocks have used so far, and whether each has continued the one before.
struct ScanUses {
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

/// Finds the last scan that the blocks do not use in order, and returns the box that covers all their uses of it.
std::optional<VertexBox> last_broken_scan(const JobGraph& graph, const Goal& goal) {
  std::map<std::size_t, ScanUses> scan_uses;
  for (std::int64_t block = 0; block < goal.tiling.count(); ++block) {
    for (const auto& [vertex, boxes] : demand_for(graph, goal.requests(graph, block), goal.shared)) {
      if (graph[vertex].strategy != Strategy::Carried) continue;
      ScanUses& uses = scan_uses.try_emplace(vertex, ScanUses{boxes[0]}).first->second;
      for (const Box& box : boxes) uses.add(box, scan_axis(graph[vertex]));
      uses.is_broken = uses.is_broken || boxes.size() > 1;
    }
  }
  for (auto uses = scan_uses.rbegin(); uses != scan_uses.rend(); ++uses) {
    if (uses->second.is_broken) return VertexBox{uses->first, uses->second.all};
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
