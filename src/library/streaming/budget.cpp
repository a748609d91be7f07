#include "library/streaming/budget.hpp"

#include <algorithm>
#include <bit>

#include "base/constants.hpp"
#include "base/error.hpp"
#include "library/streaming/chunked_elements.hpp"
#include "library/streaming/passes.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace tenure::streaming {
namespace {

std::string amount(std::size_t size_bytes) { return format_bytes(static_cast<double>(size_bytes)); }

std::size_t memory_of(const JobGraph& graph, const VertexBox& part) {
  return runtime::allocated_bytes(graph[part.vertex].bytes_of(part.box));
}

/// The memory beyond which a pass gets no faster: enough for long transfers over a GPU's bus, or to keep every host
/// thread busy.
std::size_t useful_bytes(runtime::Context& context) {
  const runtime::DeviceProperties& device = context.properties();
  if (!device.is_host && !device.is_software) return 1024 * mebibyte;
  return std::clamp(16 * mebibyte * runtime::thread_count(), 64 * mebibyte, 256 * mebibyte);
}

/// The same for decoding: each thread needs a chunk of its own, in each of the two segments that overlap.
std::size_t useful_bytes_for_chunks(const JobGraph& graph) {
  std::size_t chunk_bytes = 0;
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const Vertex& vertex = graph[position];
    if (const ChunkedElements* file = vertex.strategy == Strategy::File ? as_chunked(*vertex.file) : nullptr)
      chunk_bytes = std::max(chunk_bytes, byte_size(file->chunk_shape(), vertex.dtype()));
  }
  return 2 * runtime::thread_count() * chunk_bytes;
}

/// The size of the results that a pass assembles from several blocks. A result that is a single box is left out,
/// because `BlockCost` already counts it.
std::size_t filled_bytes(const JobGraph& graph, const Pass& pass) {
  std::size_t total_bytes = 0;
  for (const Goal& goal : pass.goals) {
    const bool is_one_box = pass.block_count() == 1 ? goal.space == goal.part.box || goal.merges(graph)
                                                    : goal.merges(graph) && result_box(graph, graph[goal.part.vertex],
                                                                                       goal.box_of(0)) == goal.part.box;
    if (!goal.is_written && !is_one_box) total_bytes += memory_of(graph, goal.part);
  }
  return total_bytes;
}

/// The peak memory of one pass, without the results of earlier passes.
std::size_t own_bytes(const JobGraph& graph, const SegmentedPass& segmented) {
  const BlockCost& cost = segmented.cost;
  const std::size_t fixed_bytes = filled_bytes(graph, segmented.pass) + cost.state_bytes + cost.work_bytes;
  if (!segmented.overlaps) return fixed_bytes + cost.read_bytes;
  const std::size_t moving_bytes = cost.read_bytes + (segmented.pass.goals[0].is_written ? cost.result_bytes : 0);
  return fixed_bytes + 2 * static_cast<std::size_t>(segmented.blocks_per_segment) * moving_bytes;
}

SegmentedPass segment_pass(const JobGraph& graph, Pass pass, bool overlaps) {
  const BlockCost cost = block_cost(graph, pass);
  const bool moves_bytes = pass.block_count() > 1 && (cost.read_bytes > 0 || pass.goals[0].is_written);
  return {.pass = std::move(pass), .cost = cost, .overlaps = overlaps && moves_bytes};
}

/// Scales the pass's blocks by a power of two: up towards `wanted_bytes`, which saves launches, or down until the pass
/// fits in `most_bytes`.
SegmentedPass with_fitting_blocks(const JobGraph& graph, const SegmentedPass& segmented, std::size_t wanted_bytes,
                                  std::size_t most_bytes) {
  const auto scaled = [&](int power) { return segment_pass(graph, with_scaled_blocks(segmented.pass, power), true); };
  const std::size_t block_bytes = own_bytes(graph, segmented) - filled_bytes(graph, segmented.pass);
  if (own_bytes(graph, segmented) > most_bytes) {
    constexpr int max_halvings = 6;
    for (int power = -1; power >= -max_halvings; --power) {
      if (SegmentedPass shorter = scaled(power); own_bytes(graph, shorter) <= most_bytes) return shorter;
    }
    return segmented;
  }
  const std::size_t largest_bytes = std::max({segmented.cost.read_bytes, segmented.cost.result_bytes, std::size_t{1}});
  const std::size_t spare_bytes = wanted_bytes - std::min(wanted_bytes, filled_bytes(graph, segmented.pass));
  const std::size_t factor = std::min(spare_bytes / std::max<std::size_t>(block_bytes, 1),
                                      static_cast<std::size_t>(BlockSizes::max_block_bytes) / largest_bytes);
  for (int power = static_cast<int>(std::bit_width(factor)) - 1; power > 0; --power) {
    if (SegmentedPass longer = scaled(power); own_bytes(graph, longer) <= wanted_bytes) return longer;
  }
  return segmented;
}

/// Chooses a pass's block length and segments. It may use up to `free_bytes` to run faster, and up to `most_bytes` if
/// it would not fit otherwise.
SegmentedPass fit_pass(const JobGraph& graph, Pass pass, std::size_t free_bytes, std::size_t most_bytes) {
  // Leave a margin: only some blocks were measured, and others can be a little larger.
  const std::size_t safe_bytes = free_bytes - free_bytes / 16;
  // Decoding takes up to as much memory again, beside the segments.
  const std::size_t moving_bytes =
      std::max(useful_bytes(graph.context()), std::min(useful_bytes_for_chunks(graph), safe_bytes / 2));
  const std::size_t wanted_bytes = std::min(safe_bytes, filled_bytes(graph, pass) + moving_bytes);
  SegmentedPass segmented = segment_pass(graph, std::move(pass), true);
  if (segmented.pass.block_count() > 1 && !segmented.pass.carries && is_exact(graph, segmented.pass))
    segmented = with_fitting_blocks(graph, segmented, wanted_bytes, most_bytes);
  segmented.overlaps = segmented.overlaps && own_bytes(graph, segmented) <= safe_bytes;
  if (!segmented.overlaps) return segmented;

  const std::size_t least_bytes = own_bytes(graph, segmented);
  segmented.blocks_per_segment = 2;
  const std::size_t step_bytes = own_bytes(graph, segmented) - least_bytes;
  const auto more = static_cast<std::int64_t>((wanted_bytes - std::min(wanted_bytes, least_bytes)) / step_bytes);
  // The first read and the last write overlap with nothing, so there must be several segments for overlap to help.
  constexpr std::int64_t min_segments = 4;
  segmented.blocks_per_segment = std::min(1 + more, ceil_div(segmented.pass.block_count(), min_segments));
  return segmented;
}

/// For an error message: why the job has to hold all of `part` in memory.
std::string reason_to_hold(const JobGraph& graph, const VertexBox& part) {
  const Vertex& own = graph[part.vertex];
  if (own.strategy == Strategy::Whole) return own.name() + " cannot be streamed";
  for (std::size_t position = part.vertex + 1; position < graph.size() && own.is_materialized; ++position) {
    const Vertex& user = graph[position];
    const auto is_own = [&](std::size_t input) { return graph.base_of(input) == part.vertex; };
    const bool needs_it = user.kind() == ir::NodeKind::Gather && user.strategy != Strategy::External
                              ? is_own(user.inputs[0])
                              : user.strategy == Strategy::Whole && std::ranges::any_of(user.inputs, is_own);
    if (needs_it) return user.name() + " cannot be streamed";
  }
  if (own.strategy != Strategy::Merged && graph.is_result(part)) {
    return graph.needed_by().empty()
               ? formatted("the result of {} must be held whole, which saving it would avoid", own.name())
               : graph.needed_by() + " cannot be streamed";
  }
  return formatted("the result of {} must be held whole", own.name());
}

std::string refusal_for(const JobGraph& graph, const SegmentedPass& segmented, std::vector<VertexBox> held,
                        std::size_t external_bytes, const AvailableMemory& available) {
  for (const Goal& goal : segmented.pass.goals) {
    if (!goal.is_written) held.push_back(goal.part);
  }
  const auto size_of = [&](const VertexBox& part) { return memory_of(graph, part); };
  const auto largest = std::ranges::max_element(held, {}, size_of);
  const std::size_t largest_bytes = largest != held.end() ? size_of(*largest) : 0;
  const Goal& goal = segmented.pass.goals[0];
  const Vertex& vertex = graph[graph.base_of(goal.part.vertex)];
  const std::string reason = 2 * external_bytes > segmented.peak_bytes
                                 ? "the tensors that are not streamed must be held whole"
                             : 8 * largest_bytes > segmented.peak_bytes ? reason_to_hold(graph, *largest)
                             : vertex.strategy == Strategy::Whole       ? reason_to_hold(graph, goal.part)
                                                                        : vertex.name() + " cannot be cut any smaller";
  return formatted("{}: it needs {} of memory on {}, and {} {}", reason, amount(segmented.peak_bytes),
                   graph.context().device().name(),
                   available.is_limited ? "the memory limit leaves" : "there is room for",
                   amount(available.most_bytes));
}

}  // namespace

AvailableMemory available_memory(runtime::Context& context) {
  const bool is_limited = context.pool().has_limit();
  if (is_limited) context.tables().clear();
  const auto available_bytes = static_cast<std::size_t>(context.pool().available_bytes());
  // Without a limit, leave a tenth for other programs.
  const std::size_t free_bytes = is_limited ? available_bytes : available_bytes - available_bytes / 10;
  return {free_bytes, free_bytes + context.spiller().movable_bytes(), is_limited};
}

Budget fit(const JobGraph& graph, std::vector<Pass> passes, const AvailableMemory& available,
           std::size_t external_bytes) {
  std::map<VertexBox, std::size_t> last_uses;
  for (std::size_t position = 0; position < passes.size(); ++position) {
    for (const Goal& goal : passes[position].goals) {
      for (const VertexBox& need : goal.needs) last_uses[need] = position;
    }
  }
  Budget budget;
  std::vector<VertexBox> held;
  std::size_t held_bytes = external_bytes;
  for (Pass& pass : passes) {
    const auto left_of = [&](std::size_t room_bytes) { return room_bytes - std::min(room_bytes, held_bytes); };
    SegmentedPass segmented =
        fit_pass(graph, std::move(pass), left_of(available.free_bytes), left_of(available.most_bytes));
    segmented.peak_bytes = held_bytes + own_bytes(graph, segmented);
    if (segmented.peak_bytes > std::max(budget.peak_bytes, available.most_bytes))
      budget.refusal = refusal_for(graph, segmented, held, external_bytes, available);
    budget.peak_bytes = std::max(budget.peak_bytes, segmented.peak_bytes);

    for (const Goal& goal : segmented.pass.goals) {
      if (goal.is_written) continue;
      held.push_back(goal.part);
      held_bytes += memory_of(graph, goal.part);
    }
    std::erase_if(held, [&](const VertexBox& part) {
      if (graph.is_result(part) || last_uses.at(part) != budget.passes.size()) return false;
      segmented.releases.push_back(part);
      held_bytes -= memory_of(graph, part);
      return true;
    });
    budget.passes.push_back(std::move(segmented));
  }
  return budget;
}

}  // namespace tenure::streaming
