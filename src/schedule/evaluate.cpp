#include "schedule/evaluate.hpp"

#include "base/error.hpp"
#include "graph/snapshot.hpp"
#include "runtime/waiting.hpp"
#include "schedule/plan.hpp"
#include "schedule/record.hpp"

namespace tenure::schedule {
namespace {

using graph::NodePtr;
using graph::Snapshot;

std::shared_ptr<runtime::GraphProgram> compile(runtime::Context& context, const Snapshot& snapshot) {
  runtime::may_block();
  const ir::Graph graph = snapshot.graph();
  std::unique_ptr<runtime::GraphProgram> program = context.backend().compile_graph(graph);
  return program ? std::move(program) : make_plan(graph, context.target());
}

/// Takes the roots in batches, so that many small graphs do not add up to one huge kernel.
template <class Handle>
void for_each_snapshot(std::span<const NodePtr> roots, Handle handle) {
  if (roots.empty()) return;
  runtime::Context& context = roots[0]->context;
  const runtime::PatientLock lock(context.evaluation_mutex());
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

/// What a pending copy is a copy of, if that is in memory and in order; else the node. Reading one element makes no
/// kernel.
NodePtr original_of(const NodePtr& node) {
  if (node->operation.kind != ir::NodeKind::Elementwise || node->operation.op != ir::Op::Copy) return node;
  const runtime::PatientLock lock(node->context.evaluation_mutex());
  const NodePtr& input = node->inputs[0];
  const bool is_at_hand = input && input->size == node->size && graph::base_of(input)->buffer &&
                          ir::is_packed(input->shape(), graph::layout_of(*input));
  return is_at_hand ? input : node;
}

}  // namespace

void run(runtime::Context& context, Snapshot& snapshot) {
  const Hash key = snapshot.key();
  std::shared_ptr<runtime::GraphProgram> program = context.programs().find(key);
  if (!program) {
    program = compile(context, snapshot);
    context.programs().insert(key, program);
    ++context.counters().plans;
  }
  std::vector<runtime::Slot> slots = snapshot.slots();
  try {
    program->run(context, slots);
  } catch (...) {
    // An Update may have overwritten its base, so what is complete must not be computed again.
    snapshot.commit(slots);
    throw;
  }
  ++context.counters().submissions;
  snapshot.commit(slots);
}

std::shared_ptr<const runtime::Buffer> buffer_of(const NodePtr& node) {
  const runtime::PatientLock lock(node->context.evaluation_mutex());
  return graph::base_of(node)->buffer;
}

void check_indices(const graph::Node& node) {
  if (!node.checks) return;
  for (const auto& check : *node.checks) {
    if (check->has_passed) continue;
    evaluate({&check->worst, 1});
    std::int64_t worst = 0;
    runtime::MemorySink sink(&worst);
    node.context.download(sink, buffer_of(check->worst)->address(), sizeof worst);
    if (worst != graph::IndexCheck::none)
      fail<IndexError>("{}: {} is out of range for {}", check->operation, worst, check->range);
    check->has_passed = true;
  }
}

void evaluate(std::span<const NodePtr> roots) { for_each_snapshot(roots, run); }

std::string explain(std::span<const NodePtr> roots) {
  std::string text;
  for_each_snapshot(roots, [&](runtime::Context& context, const Snapshot& snapshot) {
    text += "on " + context.device().name() + ":\n" + compile(context, snapshot)->describe();
  });
  return text;
}

void read(const NodePtr& wanted, runtime::ByteSink& sink) {
  const NodePtr node = original_of(wanted);
  const bool is_in_order = ir::is_packed(node->shape(), graph::layout_of(*node));
  const bool reads_base = is_in_order && (node->size == graph::base_of(node)->size || buffer_of(node));
  const NodePtr packed = reads_base ? node : record_copy(node);
  evaluate({&packed, 1});
  check_indices(*wanted);

  const auto offset_bytes = static_cast<std::uint64_t>(graph::layout_of(*packed).offset) * itemsize(node->dtype());
  runtime::Context& context = node->context;
  context.download(sink, buffer_of(packed)->address() + offset_bytes, byte_size(node->shape(), node->dtype()));
  ++context.counters().readbacks;
  if (node->size == 1) ++context.counters().scalar_syncs;
}

}  // namespace tenure::schedule
