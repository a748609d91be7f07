#include "library/streaming/job.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "engine/evaluation/explain.hpp"
#include "engine/evaluation/peak.hpp"
#include "library/ops/support.hpp"
#include "library/streaming/compile_ahead.hpp"
#include "library/streaming/run.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::streaming {
namespace {

using graph::NodePtr;

/// Up to this size, overlapping reads with compute saves less time than compiling the merge kernels takes.
constexpr double max_one_piece_bytes = 256 << 20;

/// Whether there is a matmul whose operands and result are all large. Blocks would cut it into thin products, each of
/// which reads all of the other operand.
bool multiplies_large_matrices(const JobGraph& graph) {
  const auto is_large = [&](std::size_t vertex) {
    return static_cast<double>(graph[vertex].bytes_of(graph.all_of(vertex).box)) > BlockSizes::max_block_bytes;
  };
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const Vertex& vertex = graph[position];
    const bool is_product = vertex.strategy != Strategy::External && vertex.kind() == ir::NodeKind::Contraction;
    if (is_product && is_large(position) && std::ranges::all_of(vertex.inputs, is_large)) return true;
  }
  return false;
}

/// Whether streaming would upload the files more than once to a GPU, which could hold them whole instead.
bool uploads_repeatedly(JobGraph graph, Delivery delivery, double total_bytes) {
  runtime::Context& context = graph.context();
  if (!context.spiller().is_watching() || !context.properties().allocates_only_from_pool) return false;
  const BlockSizes sizes(total_bytes);
  graph.split_at(sizes.row_bytes);
  double read_bytes = 0;
  for (const Pass& pass : plan_passes(graph, delivery, sizes))
    read_bytes += block_read_bytes(graph, pass, 0) * static_cast<double>(pass.block_count());
  return read_bytes > 1.5 * total_bytes;
}

/// Whether every tensor of a job in one piece is within the device's maximum buffer size.
bool suits_buffers(const JobGraph& graph, std::size_t peak_bytes) {
  std::size_t largest_bytes = 0;
  for (std::size_t vertex = 0; vertex < graph.size(); ++vertex)
    largest_bytes = std::max(largest_bytes, graph[vertex].bytes_of(graph.all_of(vertex).box));
  // The pool rounds sizes up.
  const std::uint64_t limit_bytes = graph.context().properties().max_buffer_bytes / 8 * 7;
  return std::min(peak_bytes, largest_bytes) <= limit_bytes;
}

/// Marks the files that the job reads in full, so that their nodes keep the values. A program that reads an
/// intermediate result then does not read those files again.
void load_whole_files(JobGraph& graph) {
  std::vector<BoxRequest> requests;
  for (const std::size_t root : graph.roots()) requests.push_back({graph.all_of(root)});
  for (const VertexBox& read : reads_of(graph, demand_for(graph, requests, {}))) {
    if (graph[read.vertex].node && read == graph.all_of(read.vertex)) graph.load(read.vertex);
  }
}

std::string counted(std::int64_t count, std::string_view one, std::string_view several) {
  return formatted("{} {}", count, count == 1 ? one : several);
}

/// The total bytes that a pass reads, and the names of the files.
std::pair<double, std::set<std::string>> all_reads(const JobGraph& graph, const SegmentedPass& segmented) {
  std::pair<double, std::set<std::string>> reads;
  for (std::int64_t block = 0; block < segmented.pass.block_count(); ++block) {
    reads.first += block_read_bytes(graph, segmented.pass, block);
    for (const VertexBox& part : reads_of(graph, segmented.pass.demand(graph, block)))
      reads.second.insert(graph[part.vertex].file->name());
  }
  return reads;
}

std::string purpose_of(const JobGraph& graph, const Pass& pass) {
  if (pass.goals[0].is_written) return "the result, which is passed on as it is made";
  std::vector<std::string> names;
  names.reserve(pass.goals.size());
  for (const Goal& goal : pass.goals)
    names.push_back(formatted("{} {}", graph[goal.part.vertex].name(), to_string(extents_of(goal.part.box))));
  return joined(names);
}

}  // namespace

bool allows_one_piece(const JobGraph& graph) {
  for (std::size_t vertex = 0; vertex < graph.size(); ++vertex) {
    if (graph[vertex].strategy == Strategy::File && !graph[vertex].file->allows_one_piece()) return false;
  }
  return true;
}

Job::Job(std::span<const NodePtr> roots, Delivery delivery, std::string_view needed_by, bool can_write_ahead)
    : graph_(roots, needed_by) {
  for (std::size_t position = 0; position < graph_.size(); ++position) {
    const Vertex& vertex = graph_[position];
    if (vertex.strategy != Strategy::External || vertex.takes_no_memory()) continue;
    const runtime::BufferPtr& buffer = pinned_.emplace_back(engine::buffer_of(vertex.node));
    if (!buffer) pending_.push_back(vertex.node);
    if (!buffer || !buffer->is_on_device())
      external_bytes_ += runtime::allocated_bytes(byte_size(vertex.shape(), vertex.dtype()));
  }
  const double total_bytes = job_bytes(graph_);
  if (allows_one_piece(graph_) && (total_bytes <= max_one_piece_bytes || multiplies_large_matrices(graph_) ||
                                   uploads_repeatedly(graph_, delivery, total_bytes))) {
    const JobGraph unsplit = graph_;
    if (delivery == Delivery::Held) load_whole_files(graph_);
    plan(delivery, BlockSizes::unbounded());
    is_one_piece_ = refusal().empty() && suits_buffers(unsplit, budget_.peak_bytes);
    if (is_one_piece_) return;
    graph_ = unsplit;
  }
  BlockSizes sizes(total_bytes);
  sizes.may_write_by_chunks = can_write_ahead;
  const JobGraph unsplit = graph_;
  plan(delivery, sizes);
  if (refusal().empty() || !graph_.merges_chunks()) return;
  // Decoding chunks several times is slow, but takes less memory.
  graph_ = unsplit;
  plan(delivery, sizes, false);
}

void Job::plan(Delivery delivery, const BlockSizes& sizes, bool may_merge_chunks) {
  graph_.split_at(sizes.row_bytes, may_merge_chunks);
  budget_ = fit(graph_, plan_passes(graph_, delivery, sizes), available_memory(graph_.context()), external_bytes_);
}

void Job::run(runtime::ByteSink* sink) && {
  if (!refusal().empty()) throw MemoryError(refusal());
  engine::evaluate(pending_);
  const CompileAhead compiling(graph_, budget_.passes);
  std::map<VertexBox, Tensor> made = run_passes(graph_, budget_.passes, sink);
  const runtime::InterruptibleLock lock(graph_.context().evaluation_mutex());
  for (const auto& [part, values] : made) {
    const NodePtr& node = graph_[part.vertex].node;
    if (!node->buffer) graph::set_buffer(node, graph::base_of(core::node_of(values))->buffer);
  }
  // Drop the temporary nodes under the lock, so that no other thread sees a buffer shared by two nodes.
  made.clear();
}

std::string Job::describe() const {
  std::string steps = engine::explain(pending_);
  std::int64_t pass_count = 0;
  for (const SegmentedPass& segmented : budget_.passes) {
    const auto [read_bytes, files] = all_reads(graph_, segmented);
    const std::int64_t blocks = segmented.pass.block_count();
    if (files.empty()) {
      steps += formatted("in memory, for {}\n", purpose_of(graph_, segmented.pass));
    } else {
      const double segment_bytes =
          static_cast<double>(segmented.cost.read_bytes) * static_cast<double>(segmented.blocks_per_segment);
      steps += formatted(
          "pass {}, for {}\n  reads {} of {} in {} of {}{}\n", ++pass_count, purpose_of(graph_, segmented.pass),
          format_bytes(read_bytes), joined(std::vector(files.begin(), files.end())),
          counted(segmented.segment_count(), "segment", "segments"), format_bytes(std::min(segment_bytes, read_bytes)),
          segmented.overlaps || blocks == 1 ? "" : ", with no room to overlap them");
    }
    const std::string kernels = describe_block(graph_, segmented.pass);
    if (blocks > 1 && !kernels.empty()) steps += formatted("  each of its {} blocks runs:\n", blocks);
    steps += kernels;
  }
  return formatted("on {}: streamed in {}, with a peak memory of {}\n{}{}", graph_.context().device().name(),
                   counted(pass_count, "pass", "passes"), format_bytes(static_cast<double>(budget_.peak_bytes)), steps,
                   refusal().empty() ? "" : "refused: " + refusal() + '\n');
}

}  // namespace tenure::streaming
