#include "library/streaming/passes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "engine/evaluation/streamer.hpp"
#include "library/streaming/carrying.hpp"
#include "library/streaming/chunked_elements.hpp"
#include "library/streaming/file_runs.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::streaming {
namespace {

using ir::NodeKind;

double read_bytes_of(const JobGraph& graph, const Demand& demand) {
  double total_bytes = 0;
  for (const VertexBox& read : reads_of(graph, demand)) {
    const Vertex& file = graph[read.vertex];
    total_bytes += as_chunked(*file.file) != nullptr ? static_cast<double>(file.bytes_of(read.box))
                                                     : Runs(file.shape(), file.dtype(), read.box).read_bytes();
  }
  return total_bytes;
}

/// A goal, with its place in the order of the job.
struct RankedGoal {
  Goal goal;
  /// How many passes over files must end before it can start.
  int stage = 0;
  /// How many other goals must run in sequence before it, after the last of those passes.
  int depth = 0;
  bool is_file_pass = false;
  bool carries = false;

  /// The sort key. Within a stage the passes over files come last, so that as many as possible can be joined.
  auto rank() const { return std::tuple(goal.is_written, stage, is_file_pass, is_file_pass ? 0 : depth); }
};

/// Enlarges the blocks of a factorisation and of a matmul. Each block touches all of one operand, or all of the result,
/// so it must not be tiny in comparison.
BlockSizes sizes_for(const JobGraph& graph, const Goal& goal, std::span<const std::size_t> used, BlockSizes sizes) {
  const auto bytes_of = [&](std::size_t vertex) { return graph[vertex].bytes_of(graph.all_of(vertex).box); };
  for (const std::size_t position : used) {
    const Vertex& vertex = graph[position];
    if (vertex.rows && vertex.rows->has_long_rows) {
      // A smaller block would compute the whole row all the same.
      const std::size_t all_bytes = std::max(bytes_of(position), bytes_of(vertex.inputs[0]));
      sizes.block_bytes =
          std::max(sizes.block_bytes, static_cast<double>(all_bytes) / static_cast<double>(vertex.shape()[0]));
    }
    const bool is_merged_here = position == goal.part.vertex && goal.merges(graph);
    if (vertex.kind() != NodeKind::Contraction || (vertex.strategy != Strategy::Local && !is_merged_here)) continue;
    const std::size_t whole_bytes =
        is_merged_here ? bytes_of(position)
                       : std::min(bytes_of(graph.base_of(vertex.inputs[0])), bytes_of(graph.base_of(vertex.inputs[1])));
    sizes.block_bytes =
        std::max(sizes.block_bytes, std::min(static_cast<double>(whole_bytes) / 8, BlockSizes::max_block_bytes));
  }
  sizes.row_bytes = std::max(sizes.row_bytes, sizes.block_bytes);
  return sizes;
}

RankedGoal prepared(const JobGraph& graph, Goal goal, const BlockSizes& job_sizes) {
  const std::vector<std::size_t> used = vertices_used(graph, goal);
  const BlockSizes sizes = sizes_for(graph, goal, used, job_sizes);
  cut_into_blocks(graph, goal, sizes);
  const auto uses = [&](Strategy strategy) {
    return std::ranges::any_of(used, [&](std::size_t vertex) {
      return graph[vertex].strategy == strategy && (!graph[vertex].is_materialized || vertex == goal.part.vertex);
    });
  };
  const bool carries = uses(Strategy::Carried);
  carries ? make_scans_follow(graph, goal, sizes) : follow_chunks(graph, goal, sizes);
  goal.needs = goal.shared;
  for (const std::size_t vertex : used) {
    if (graph[vertex].is_materialized && (goal.is_written || vertex != goal.part.vertex))
      goal.needs.push_back(graph.all_of(vertex));
  }
  const bool is_file_pass = goal.tiling.count() > 1 && uses(Strategy::File);
  return {.goal = std::move(goal), .is_file_pass = is_file_pass, .carries = carries};
}

/// The goals for the roots and for everything that they need, in dependency order.
std::vector<RankedGoal> all_goals(const JobGraph& graph, Delivery delivery, const BlockSizes& sizes) {
  std::vector<RankedGoal> goals;
  std::set<VertexBox> open;
  const auto add = [&](const VertexBox& part, bool is_written) {
    runtime::poll();
    goals.push_back(prepared(graph, Goal(graph, part, is_written), sizes));
    open.insert(goals.back().goal.needs.begin(), goals.back().goal.needs.end());
  };
  for (const std::size_t root : graph.roots()) {
    if (delivery == Delivery::Written) {
      add(graph.all_of(root), true);
    } else if (graph[root].strategy != Strategy::External) {
      open.insert(graph.all_of(root));
    }
  }
  // Take the last vertex first: a goal needs only boxes of earlier vertices, so none is added twice.
  while (!open.empty()) add(open.extract(std::prev(open.end())).value(), false);
  std::ranges::reverse(goals);

  std::map<VertexBox, const RankedGoal*> makers;
  for (RankedGoal& ranked : goals) {
    for (const VertexBox& need : ranked.goal.needs) {
      const RankedGoal& maker = *makers.at(need);
      const std::pair after =
          maker.is_file_pass ? std::pair(maker.stage + 1, 0) : std::pair(maker.stage, maker.depth + 1);
      const std::pair latest = std::max(after, std::pair(ranked.stage, ranked.depth));
      std::tie(ranked.stage, ranked.depth) = latest;
    }
    makers.emplace(ranked.goal.part, &ranked);
  }
  std::ranges::stable_sort(goals, {}, &RankedGoal::rank);
  return goals;
}

std::int64_t block_length(const Goal& goal) { return goal.tiling.block_shape()[goal.tiling.cut_axes().back()]; }

void set_block_length(Goal& goal, std::int64_t length) { goal.tiling.cut(goal.tiling.cut_axes().back(), length); }

/// The pass with one more goal, if their blocks read mostly the same bytes.
std::optional<Pass> joined_pass(const JobGraph& graph, Pass pass, Goal goal) {
  const std::int64_t length = std::min(block_length(pass.goals[0]), block_length(goal));
  for (Goal& own : pass.goals) set_block_length(own, length);
  set_block_length(goal, length);
  const auto has_its_count = [&](const Goal& own) { return own.tiling.count() == goal.tiling.count(); };
  if (!std::ranges::all_of(pass.goals, has_its_count)) return std::nullopt;

  const std::int64_t sample = pass.block_count() / 3;
  const double before_bytes = block_read_bytes(graph, pass, sample);
  const double alone_bytes = block_read_bytes(graph, {{goal}}, sample);
  pass.goals.push_back(std::move(goal));
  const double saved_bytes = before_bytes + alone_bytes - block_read_bytes(graph, pass, sample);
  return 4 * saved_bytes > std::min(before_bytes, alone_bytes) ? std::optional(std::move(pass)) : std::nullopt;
}

/// Adds the goal to `pass`, which has the same rank, if they can run together. Returns whether it did.
bool try_to_join(const JobGraph& graph, Pass& pass, const RankedGoal& ranked) {
  if (pass.goals.size() == engine::max_results_in_pass || pass.carries || ranked.carries) return false;
  if (ranked.is_file_pass) {
    std::optional<Pass> both = joined_pass(graph, pass, ranked.goal);
    if (both) pass = std::move(*both);
    return both.has_value();
  }
  if (pass.block_count() > 1 || ranked.goal.tiling.count() > 1) return false;
  pass.goals.push_back(ranked.goal);
  return true;
}

}  // namespace

double job_bytes(const JobGraph& graph) {
  std::vector<BoxRequest> requests;
  std::size_t stored_bytes = 0;
  for (const std::size_t root : graph.roots()) {
    requests.push_back({graph.all_of(root)});
    stored_bytes = std::max(stored_bytes, graph[root].bytes_of(requests.back().part.box));
  }
  const Demand demand = demand_for(graph, requests, {});
  for (const auto& [vertex, boxes] : demand) {
    if (ir::is_always_stored(graph[vertex].kind()))
      stored_bytes = std::max(stored_bytes, graph[vertex].bytes_of(boxes[0]));
  }
  // A cast can enlarge the data by up to this factor, which should not enlarge the blocks.
  constexpr double max_widening = 8;
  return std::max(read_bytes_of(graph, demand), static_cast<double>(stored_bytes) / max_widening);
}

std::vector<Pass> plan_passes(const JobGraph& graph, Delivery delivery, const BlockSizes& sizes) {
  const std::vector<RankedGoal> goals = all_goals(graph, delivery, sizes);
  std::vector<Pass> passes;
  std::size_t first_of_rank = 0;
  for (const RankedGoal& ranked : goals) {
    if (&ranked != goals.data() && ranked.rank() != (&ranked - 1)->rank()) first_of_rank = passes.size();
    const auto takes_it = [&](Pass& pass) { return try_to_join(graph, pass, ranked); };
    if (std::ranges::none_of(std::span(passes).subspan(first_of_rank), takes_it))
      passes.push_back({{ranked.goal}, ranked.carries});
  }
  return passes;
}

double block_read_bytes(const JobGraph& graph, const Pass& pass, std::int64_t block) {
  return read_bytes_of(graph, pass.demand(graph, block));
}

bool is_exact(const JobGraph& graph, const Pass& pass) {
  const auto rounds = [&](std::size_t position) {
    const Vertex& vertex = graph[position];
    const bool accumulates =
        vertex.kind() == NodeKind::Reduce || vertex.kind() == NodeKind::Scan || vertex.kind() == NodeKind::Contraction;
    return vertex.strategy != Strategy::External && accumulates && is_inexact(vertex.dtype());
  };
  return std::ranges::none_of(pass.goals, [&](const Goal& goal) {
    return std::ranges::any_of(vertices_used(graph, goal), [&](std::size_t vertex) {
      return (!graph[vertex].is_materialized || (vertex == goal.part.vertex && !goal.is_written)) && rounds(vertex);
    });
  });
}

Pass with_scaled_blocks(Pass pass, int power) {
  const std::int64_t length = block_length(pass.goals[0]);
  Pass scaled = pass;
  for (Goal& goal : scaled.goals)
    set_block_length(goal, power < 0 ? std::max<std::int64_t>(length >> -power, 1) : length << power);
  const auto is_in_step = [&](const Goal& goal) { return goal.tiling.count() == scaled.block_count(); };
  return std::ranges::all_of(scaled.goals, is_in_step) ? scaled : pass;
}

}  // namespace tenure::streaming
