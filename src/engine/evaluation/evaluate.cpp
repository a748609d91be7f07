#include "engine/evaluation/evaluate.hpp"

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "engine/evaluation/batches.hpp"
#include "engine/evaluation/peak.hpp"
#include "engine/evaluation/plan.hpp"
#include "engine/evaluation/scope.hpp"
#include "engine/evaluation/streamer.hpp"
#include "engine/graph/subgraph.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::engine {
namespace {

using graph::NodePtr;
using graph::Subgraph;

std::shared_ptr<runtime::GraphProgram> compile(runtime::Context& context, const Subgraph& subgraph) {
  runtime::may_block();
  const ir::Graph graph = subgraph.graph();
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

std::vector<NodePtr> streamed_among(std::span<const NodePtr> nodes) {
  std::vector<NodePtr> streamed;
  std::ranges::copy_if(nodes, std::back_inserter(streamed), std::mem_fn(&graph::Node::is_streamed));
  return streamed;
}

/// Gives an input that is in host memory a copy on the device, for this run alone.
void make_readable(const graph::Node& node, runtime::Stream& stream, runtime::BufferPtr& buffer) {
  if (buffer->pending_copy) buffer->pending_copy->wait();
  if (!buffer->is_on_device())
    buffer = runtime::copy_for_kernels(runtime::place_of(node.context, buffer), node.type(), stream);
}

}  // namespace

void run(runtime::Context& context, runtime::Stream& stream, Subgraph& subgraph) {
  const Hash key = subgraph.key();
  std::shared_ptr<runtime::GraphProgram> program = context.programs().find(key);
  if (!program) {
    program = compile(context, subgraph);
    context.programs().insert(key, program);
    ++context.counters().plans;
  }
  std::vector<runtime::Slot> slots = subgraph.slots();
  for (std::size_t position = 0; position < slots.size(); ++position) {
    if (!slots[position].buffer) continue;
    graph::Node& input = *subgraph.node_at(position);
    if (context.spiller().is_watching()) slots[position].buffer = restored_buffer(input);
    make_readable(input, stream, slots[position].buffer);
  }
  try {
    program->run(context, stream, slots);
  } catch (...) {
    // An Update may have overwritten its base, so what is complete must not be computed again.
    subgraph.commit(slots);
    throw;
  }
  ++context.counters().submissions;
  subgraph.commit(slots);
}

std::shared_ptr<const runtime::Buffer> buffer_of(const NodePtr& node) {
  const runtime::InterruptibleLock lock(node->context.evaluation_mutex());
  return graph::base_of(node)->buffer;
}

std::shared_ptr<const runtime::Buffer> resident_buffer(const NodePtr& node) {
  const runtime::InterruptibleLock lock(node->context.evaluation_mutex());
  return restored_buffer(*graph::base_of(node));
}

void hold_streamed(std::string_view operation, std::span<const NodePtr> nodes) {
  std::vector<NodePtr> roots = streamed_among(nodes);
  for (NodePtr& root : roots) root = NodePtr(graph::base_of(root));
  if (!roots.empty()) streamer().evaluate(roots, operation);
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
    for_each_subgraph(roots, [&](Subgraph& subgraph) {
      awaited = subgraph.awaited_copy();
      if (!awaited && limit_bytes) first_part = first_part_within(subgraph, *limit_bytes);
      if (awaited || first_part) return false;
      run(context, *stream, subgraph);
      return true;
    });
    if (awaited) {
      awaited->join();
    } else if (first_part) {
      for_each_subgraph({&first_part, 1}, [&](Subgraph& subgraph) {
        run(context, *stream, subgraph);
        return true;
      });
    } else {
      return;
    }
  }
}

void prepare_to_read(std::vector<NodePtr> roots) {
  const runtime::WaitScope scope;
  if (const std::vector<NodePtr> streamed = streamed_among(roots); !streamed.empty()) {
    std::erase_if(roots, std::mem_fn(&graph::Node::is_streamed));
    std::ranges::move(streamer().worth_holding(streamed), std::back_inserter(roots));
  }
  evaluate(roots);
}

std::string explain_kernels(std::span<const NodePtr> roots) {
  std::string text;
  for_each_subgraph(roots, [&](const Subgraph& subgraph) {
    text += compile(roots[0]->context, subgraph)->describe();
    return true;
  });
  return text;
}

std::string explain(std::span<const NodePtr> roots) {
  std::string text;
  if (roots.empty()) return text;
  if (const std::vector<NodePtr> streamed = streamed_among(roots); !streamed.empty())
    text = streamer().explain(streamed);
  runtime::Context& context = roots[0]->context;
  for_each_subgraph(roots, [&](const Subgraph& subgraph) {
    text += "on " + context.device().name() + ":\n";
    for (const runtime::Slot& slot : subgraph.slots()) {
      if (!slot.buffer || slot.buffer->is_on_device()) continue;
      text += formatted("upload {} from {} memory\n", format_bytes(static_cast<double>(slot.buffer->size_bytes())),
                        memory_space_name(slot.buffer->space()));
    }
    text += compile(context, subgraph)->describe();
    return true;
  });
  return text;
}

}  // namespace tenure::engine
