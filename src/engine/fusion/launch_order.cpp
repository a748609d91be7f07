// The order in which fused kernels run, and the memory that they need in that order.
#include <algorithm>

#include "engine/fusion/fusion.hpp"

namespace tenure::engine {

bool depends_on(const Fusion& fusion, std::size_t kernel, std::size_t other) {
  std::vector<bool> seen(fusion.kernels.size());
  std::vector<std::size_t> open = {kernel};
  while (!open.empty()) {
    const std::size_t next = open.back();
    open.pop_back();
    for (const std::size_t needed : fusion.kernels[next].needs) {
      if (!seen[needed]) open.push_back(needed);
      seen[needed] = true;
    }
  }
  return seen[other];
}

std::vector<std::size_t> launch_order(const Fusion& fusion) {
  // Depth first, so that a temporary is used soon after it is made; and the earliest result first, so that the results
  // of a loop's step let go of its temporaries before the next step makes its own. Fusion made the last kernel first.
  std::vector<std::size_t> order;
  std::vector<bool> is_ordered(fusion.kernels.size());
  std::vector<std::size_t> path;
  for (std::size_t root = fusion.kernels.size(); root-- > 0;) {
    if (!is_ordered[root]) path.push_back(root);
    while (!path.empty()) {
      const std::vector<std::size_t>& needs = fusion.kernels[path.back()].needs;
      const auto missing =
          std::find_if(needs.rbegin(), needs.rend(), [&](std::size_t kernel) { return !is_ordered[kernel]; });
      if (missing != needs.rend()) {
        path.push_back(*missing);
        continue;
      }
      order.push_back(path.back());
      is_ordered[path.back()] = true;
      path.pop_back();
    }
  }
  return order;
}

std::size_t peak_temporary_bytes(const ir::Graph& graph, const Fusion& fusion) {
  const std::vector<std::size_t> order = launch_order(fusion);
  std::vector<std::size_t> turns(order.size());
  for (std::size_t turn = 0; turn < order.size(); ++turn) turns[order[turn]] = turn;
  std::vector<std::size_t> freed_bytes(order.size());
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;
  for (std::size_t turn = 0; turn < order.size(); ++turn) {
    for (const std::size_t node : fusion.kernels[order[turn]].stored) {
      if (graph[node].is_output) continue;
      std::size_t last_turn = turn;
      for (const Use& use : fusion.uses[node]) last_turn = std::max(last_turn, turns[use.kernel]);
      const std::size_t size_bytes = byte_size(graph[node].operation.shape, graph[node].operation.dtype);
      live_bytes += size_bytes;
      freed_bytes[last_turn] += size_bytes;
    }
    peak_bytes = std::max(peak_bytes, live_bytes);
    live_bytes -= freed_bytes[turn];
  }
  return peak_bytes;
}

}  // namespace tenure::engine
