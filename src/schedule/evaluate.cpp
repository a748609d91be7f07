#include "schedule/evaluate.hpp"

#include <deque>

#include "graph/snapshot.hpp"
#include "schedule/plan.hpp"

namespace tenure::schedule {
namespace {

using graph::NodePtr;
using graph::Snapshot;

/// Enough for a few hundred operations on a few dozen tensors, which is as much as one kernel should hold.
constexpr std::int64_t weight_budget = 400;
/// A pending graph may keep this much memory alive that the user has let go of, or else this many buffers.
constexpr std::size_t retained_bytes_budget = std::size_t{16} << 20;
constexpr std::size_t retained_buffers_budget = 6;

std::shared_ptr<runtime::GraphProgram> compile(runtime::Context& context, const Snapshot& snapshot) {
  const ir::Graph graph = snapshot.graph();
  std::unique_ptr<runtime::GraphProgram> program = context.backend().compile_graph(graph);
  return program ? std::move(program) : make_plan(graph, context.target());
}

void run(runtime::Context& context, Snapshot& snapshot) {
  const Hash key = snapshot.key();
  std::shared_ptr<runtime::GraphProgram> program = context.programs().find(key);
  if (!program) {
    program = compile(context, snapshot);
    context.programs().insert(key, program);
    ++context.counters().plans;
  }
  std::vector<runtime::Slot> slots = snapshot.slots();
  program->run(context, slots);
  ++context.counters().submissions;
  snapshot.commit(slots);
}

/// Takes the roots in batches, so that many small graphs do not add up to one huge kernel.
template <class Handle>
void for_each_snapshot(std::span<const NodePtr> roots, Handle handle) {
  if (roots.empty()) return;
  runtime::Context& context = roots[0]->context;
  const std::lock_guard lock(context.evaluation_mutex());
  for (auto root = roots.begin(); root != roots.end();) {
    Snapshot snapshot;
    for (; root != roots.end() && snapshot.weight() <= weight_budget; ++root) {
      if (!graph::base_of(*root)->buffer) snapshot.add(graph::base_of(*root));
    }
    if (snapshot.weight() == 0) continue;
    snapshot.choose_outputs();
    handle(context, snapshot);
  }
}

std::shared_ptr<const runtime::Buffer> buffer_of(const NodePtr& node) {
  const std::lock_guard lock(node->context.evaluation_mutex());
  return graph::base_of(node)->buffer;
}

/// Evaluates the node if its graph has grown too heavy, or keeps too much memory alive.
void bound_graph(const NodePtr& node) {
  runtime::Context& context = node->context;
  // The node's own figures are upper bounds, and spare most calls the exact count.
  const std::int64_t weight = node->weight.load(std::memory_order_relaxed);
  const bool may_retain_too_much = weight > graph::buffer_weight * std::int64_t{retained_buffers_budget} &&
                                   node->read_bytes.load(std::memory_order_relaxed) > retained_bytes_budget;
  if (weight <= weight_budget && !may_retain_too_much) return;

  const std::lock_guard lock(context.evaluation_mutex());
  Snapshot snapshot;
  snapshot.add(node);
  node->weight.store(snapshot.weight(), std::memory_order_relaxed);
  const Snapshot::Retained retained = snapshot.retained();
  const bool retains_too_much =
      retained.bytes > std::max(retained_bytes_budget, retained_buffers_budget * retained.largest_bytes);
  // An expansion is usually reduced again a few steps later, so it gets some more room.
  if (node->is_expansion() ? snapshot.weight() > 2 * weight_budget
                           : snapshot.weight() > weight_budget || retains_too_much) {
    snapshot.choose_outputs();
    run(context, snapshot);
  }
}

/// A loop that keeps one small result for each large tensor builds many graphs, each within the budget. So each thread
/// watches its latest large reductions, and evaluates them when that frees enough memory.
void bound_reductions(const NodePtr& latest) {
  constexpr std::size_t min_read_bytes = std::size_t{1} << 20;
  constexpr std::size_t max_watched = 32;
  if (latest->read_bytes.load(std::memory_order_relaxed) < min_read_bytes) return;
  thread_local std::deque<std::weak_ptr<graph::Node>> watched;
  runtime::Context& context = latest->context;

  const std::lock_guard lock(context.evaluation_mutex());
  Snapshot snapshot;
  for (const std::weak_ptr<graph::Node>& entry : watched) {
    const NodePtr node = entry.lock();
    if (node && &node->context == &context && !node->buffer && snapshot.weight() <= weight_budget) snapshot.add(node);
  }
  snapshot.choose_outputs();
  if (snapshot.freed_bytes() > retained_bytes_budget) run(context, snapshot);
  if (watched.size() == max_watched) watched.pop_front();
  watched.push_back(latest);
}

}  // namespace

NodePtr record(ir::Operation operation, graph::Inputs inputs) {
  runtime::Context& context = inputs[0]->context;
  NodePtr node = graph::make_node(context, std::move(operation), std::move(inputs));
  bound_graph(node);
  if (node->operation.kind == ir::NodeKind::Reduce) bound_reductions(node);
  return node;
}

void evaluate(std::span<const NodePtr> roots) { for_each_snapshot(roots, run); }

std::string explain(std::span<const NodePtr> roots) {
  std::string text;
  for_each_snapshot(roots, [&](runtime::Context& context, const Snapshot& snapshot) {
    text += "on " + context.device().name() + ":\n" + compile(context, snapshot)->describe();
  });
  return text;
}

void read(const NodePtr& node, runtime::ByteSink& sink) {
  const bool is_in_order = ir::is_packed(node->shape(), graph::layout_of(*node));
  const bool reads_base = is_in_order && (node->size == graph::base_of(node)->size || buffer_of(node));
  const NodePtr packed =
      reads_base ? node : record({ir::NodeKind::Elementwise, node->dtype(), node->shape(), ir::Op::Copy}, {node});
  evaluate({&packed, 1});

  const auto offset_bytes = static_cast<std::uint64_t>(graph::layout_of(*packed).offset) * itemsize(node->dtype());
  runtime::Context& context = node->context;
  context.download(sink, buffer_of(packed)->address() + offset_bytes, byte_size(node->shape(), node->dtype()));
  ++context.counters().readbacks;
  if (node->size == 1) ++context.counters().scalar_syncs;
}

}  // namespace tenure::schedule
