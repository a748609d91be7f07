#include "engine/evaluation/evaluate.hpp"

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "engine/evaluation/batches.hpp"
#include "engine/evaluation/peak.hpp"
#include "engine/evaluation/plan.hpp"
#include "engine/evaluation/scope.hpp"
#include "engine/graph/snapshot.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/transfer/transfer.hpp"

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

/// It needs the evaluation lock.
const runtime::BufferPtr& restored_buffer(graph::Node& node) {
  if (node.is_spilled()) {
    runtime::BufferPtr back =
        runtime::copy(runtime::place_of(node.context, node.buffer), node.type(), node.context, node.space);
    back->producer = node.buffer->producer;
    node.buffer = std::move(back);
  }
  if (node.buffer && node.context.spiller().is_watching()) node.context.spiller().note_use(*node.buffer);
  return node.buffer;
}

/// The streamed ones among the nodes, and what evaluates them.
struct Streamed {
  explicit Streamed(std::span<const NodePtr> nodes) {
    for (const NodePtr& node : nodes) {
      const graph::Streamer* own = node->find_streamer();
      if (own == nullptr) continue;
      streamer = own;
      roots.push_back(node);
    }
  }

  const graph::Streamer* streamer = nullptr;
  std::vector<NodePtr> roots;
};

/// Gives an input that is in host memory a copy on the device, for this run alone.
void make_readable(const graph::Node& node, runtime::Stream& stream, runtime::BufferPtr& buffer) {
  runtime::Context& context = node.context;
  if (buffer->arrival) buffer->arrival->wait();
  if (buffer->is_on_device()) return;
  const runtime::Place source = runtime::place_of(context, buffer);
  buffer = buffer->space() == MemorySpace::PinnedHost && context.backend().has_addresses()
               ? runtime::start_copy(source, node.type(), context, MemorySpace::Device, stream)
               : runtime::copy(source, node.type(), context, MemorySpace::Device);
}

}  // namespace

void run(runtime::Context& context, runtime::Stream& stream, Snapshot& snapshot) {
  const Hash key = snapshot.key();
  std::shared_ptr<runtime::GraphProgram> program = context.programs().find(key);
  if (!program) {
    program = compile(context, snapshot);
    context.programs().insert(key, program);
    ++context.counters().plans;
  }
  std::vector<runtime::Slot> slots = snapshot.slots();
  for (std::size_t position = 0; position < slots.size(); ++position) {
    if (!slots[position].buffer) continue;
    graph::Node& input = *snapshot.node_at(position);
    if (context.spiller().is_watching()) slots[position].buffer = restored_buffer(input);
    make_readable(input, stream, slots[position].buffer);
  }
  try {
    program->run(context, stream, slots);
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

std::shared_ptr<const runtime::Buffer> resident_buffer(const NodePtr& node) {
  const runtime::PatientLock lock(node->context.evaluation_mutex());
  return restored_buffer(*graph::base_of(node));
}

void hold_streamed(std::string_view operation, std::span<const NodePtr> nodes) {
  Streamed streamed(nodes);
  for (NodePtr& root : streamed.roots) root = NodePtr(graph::base_of(root));
  if (streamed.streamer != nullptr) streamed.streamer->evaluate(streamed.roots, operation);
}

void evaluate(std::span<const NodePtr> roots, runtime::Stream* stream) {
  if (roots.empty()) return;
  runtime::Context& context = roots[0]->context;
  if (stream == nullptr) stream = &current_stream(context);
  // Both kinds of wait are outside the lock, so that they hold up no other stream.
  const runtime::WaitScope scope;
  hold_streamed({}, roots);
  stream->throttle();
  const std::optional<std::uint64_t> limit_bytes = context.spiller().limit_bytes();
  for (;;) {
    runtime::TaskPtr awaited;
    NodePtr first_part;
    for_each_snapshot(roots, [&](Snapshot& snapshot) {
      awaited = snapshot.awaited_copy();
      if (!awaited && limit_bytes) first_part = first_part_within(snapshot, *limit_bytes);
      if (awaited || first_part) return false;
      run(context, *stream, snapshot);
      return true;
    });
    if (awaited) {
      awaited->join();
    } else if (first_part) {
      for_each_snapshot({&first_part, 1}, [&](Snapshot& snapshot) {
        run(context, *stream, snapshot);
        return true;
      });
    } else {
      return;
    }
  }
}

void prepare_to_read(std::vector<NodePtr> roots) {
  const runtime::WaitScope scope;
  if (const Streamed streamed(roots); streamed.streamer != nullptr) {
    std::erase_if(roots, std::mem_fn(&graph::Node::is_streamed));
    std::ranges::move(streamed.streamer->worth_holding(streamed.roots), std::back_inserter(roots));
  }
  evaluate(roots);
}

std::string explain_kernels(std::span<const NodePtr> roots) {
  std::string text;
  for_each_snapshot(roots, [&](const Snapshot& snapshot) {
    text += compile(roots[0]->context, snapshot)->describe();
    return true;
  });
  return text;
}

std::string explain(std::span<const NodePtr> roots) {
  std::string text;
  if (roots.empty()) return text;
  if (const Streamed streamed(roots); streamed.streamer != nullptr) text = streamed.streamer->explain(streamed.roots);
  runtime::Context& context = roots[0]->context;
  for_each_snapshot(roots, [&](const Snapshot& snapshot) {
    text += "on " + context.device().name() + ":\n";
    for (const runtime::Slot& slot : snapshot.slots()) {
      if (!slot.buffer || slot.buffer->is_on_device()) continue;
      text += formatted("upload {} from {} memory\n", format_bytes(static_cast<double>(slot.buffer->size_bytes())),
                        memory_space_name(slot.buffer->space()));
    }
    text += compile(context, snapshot)->describe();
    return true;
  });
  return text;
}

}  // namespace tenure::schedule
