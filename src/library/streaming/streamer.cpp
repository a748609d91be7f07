#include "library/streaming/streamer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "engine/evaluation/streamer.hpp"
#include "library/ops/support.hpp"
#include "library/streaming/checkpoint_file.hpp"
#include "library/streaming/job.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::streaming {
namespace {

using graph::NodePtr;

/// The base of `node` if that has the same bytes in the same order; otherwise `node` itself.
const NodePtr& in_same_order(const NodePtr& node) { return graph::is_whole(*node) ? graph::base_of(node) : node; }

/// Computes the whole result in memory and then writes it, for a sink that only takes bytes in order.
void write_from_memory(const NodePtr& root, runtime::ByteSink& sink) {
  const NodePtr packed = engine::record_copy(root);
  Job job({&packed, 1}, Delivery::Held);
  if (!job.refusal().empty()) {
    fail<MemoryError>(
        "this result is made in another order than it is stored in, so only a .npy or a .safetensors file can take it "
        "in pieces; it has {}, which do not fit in the memory of {}",
        format_bytes(static_cast<double>(root->size_bytes())), root->context.device().name());
  }
  std::move(job).run();
  runtime::download(sink, runtime::place_of(root->context, engine::buffer_of(packed)));
}

class PassStreamer final : public engine::Streamer {
 public:
  void evaluate(std::span<const NodePtr> roots, std::string_view needed_by) const override {
    const runtime::WaitScope scope;
    runtime::may_block();
    Job(roots, Delivery::Held, needed_by).run();
  }

  void write(const NodePtr& root, runtime::ByteSink& sink) const override {
    const runtime::WaitScope scope;
    runtime::may_block();
    Job job({&in_same_order(root), 1}, Delivery::Written, {}, sink.can_write_ahead());
    const bool suits_sink = job.writes_in_order() || sink.can_write_ahead() || !root->context.properties().holds_values;
    suits_sink || !job.refusal().empty() ? std::move(job).run(&sink) : write_from_memory(in_same_order(root), sink);
  }

  void checkpoint(const NodePtr& node) const override {
    if (!node->context.properties().holds_values) return;
    const runtime::WaitScope scope;
    runtime::may_block();
    Job job({&node, 1}, Delivery::Written);
    if (job.is_one_piece()) return evaluate({&node, 1}, {});
    const std::shared_ptr<CheckpointFile> file = CheckpointFile::create(node->size_bytes());
    if (!file || !job.refusal().empty()) return;
    std::move(job).run(file.get());

    // Declared before the lock, so that the graph behind the node is freed after it.
    graph::Inputs inputs;
    const runtime::InterruptibleLock lock(node->context.evaluation_mutex());
    if (!node->is_streamed()) return;
    std::swap(inputs, node->inputs);
    node->rows = nullptr;
    node->file = file;
  }

  std::vector<NodePtr> summaries_among(std::span<const NodePtr> nodes) const override {
    JobGraph graph(nodes);
    constexpr double row_bytes = engine::max_short_row_bytes;
    graph.split_at(row_bytes);
    std::vector<NodePtr> summaries;
    for (const std::size_t root : graph.roots()) {
      if (std::ranges::all_of(graph[root].spans, [&](double span_bytes) { return span_bytes <= row_bytes; }))
        summaries.push_back(graph[root].node);
    }
    return summaries;
  }

  std::vector<NodePtr> worth_holding(std::span<const NodePtr> roots) const override {
    std::vector<NodePtr> whole;
    std::size_t total_bytes = 0;
    for (const NodePtr& root : roots) {
      if (!graph::is_whole(*root)) continue;
      whole.push_back(graph::base_of(root));
      total_bytes += root->size_bytes();
    }
    if (whole.empty()) return whole;
    const JobGraph graph(whole);
    if (allows_one_piece(graph) && total_bytes <= available_memory(graph.context()).free_bytes / 4) {
      const Job job(whole, Delivery::Held);
      if (job.is_one_piece() || (whole.size() > 1 && job.refusal().empty())) return whole;
    }
    // This must not depend on the memory limit, since results that are computed together may round differently.
    const double small_bytes = BlockSizes(job_bytes(graph)).row_bytes;
    std::erase_if(whole, [&](const NodePtr& root) { return static_cast<double>(root->size_bytes()) > small_bytes; });
    return whole;
  }

  std::string explain(std::span<const NodePtr> roots) const override {
    const runtime::WaitScope scope;
    const std::vector<NodePtr> held = worth_holding(roots);
    std::string text = held.empty() ? "" : Job(held, Delivery::Held).describe();
    for (const NodePtr& root : roots) {
      if (std::ranges::count(held, graph::base_of(root)) == 0)
        text += Job({&in_same_order(root), 1}, Delivery::Written).describe();
    }
    return text;
  }
};

}  // namespace

Tensor streamed_tensor(runtime::Context& context, DType dtype, const Shape& shape,
                       std::shared_ptr<const graph::FileElements> file) {
  // Never destroyed, since tensors may be used while the process ends.
  static const auto* const streamer = new PassStreamer;
  engine::install_streamer(*streamer);
  const NodePtr node = graph::make_node(context, {ir::NodeKind::File, dtype, shape});
  if (node->size > 0) {
    node->file = std::move(file);
    node->streamed = true;
  }
  return core::wrap(node);
}

void check_writing_fits(const Tensor& tensor) {
  const NodePtr& node = core::node_of(tensor);
  if (!node->is_streamed()) return;
  const Job job({&in_same_order(node), 1}, Delivery::Written);
  if (!job.refusal().empty()) throw MemoryError(job.refusal());
}

}  // namespace tenure::streaming
