#include "engine/evaluation/evaluate.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>

#include "base/error.hpp"
#include "engine/evaluation/batches.hpp"
#include "engine/evaluation/peak.hpp"
#include "engine/evaluation/pending_work.hpp"
#include "engine/evaluation/program.hpp"
#include "engine/evaluation/scope.hpp"
#include "engine/evaluation/streamed_depth.hpp"
#include "engine/evaluation/streamed_loops.hpp"
#include "engine/evaluation/streamer.hpp"
#include "engine/graph/subgraph.hpp"
#include "engine/small/interpret.hpp"
#include "runtime/memory/serial_lock.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::engine {
namespace {

using graph::NodePtr;
using graph::Subgraph;
using Roots = std::span<const NodePtr>;

constinit thread_local int evaluation_depth = 0;
constinit thread_local std::int64_t partial_size = 0;

struct InEvaluation {
  InEvaluation() { ++evaluation_depth; }
  InEvaluation(const InEvaluation&) = delete;
  InEvaluation& operator=(const InEvaluation&) = delete;
  ~InEvaluation() { --evaluation_depth; }
};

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

std::vector<NodePtr> streamed_among(Roots nodes) {
  std::vector<NodePtr> streamed;
  std::ranges::copy_if(nodes, std::back_inserter(streamed), std::mem_fn(&graph::Node::is_streamed));
  return streamed;
}

/// What must happen before a batch can run. It is waited for, or evaluated, without the evaluation lock.
struct Obstacle {
  /// Another thread is computing it.
  NodePtr claimed_node = nullptr;
  runtime::TaskPtr copy = nullptr;
  /// The batch does not fit within the memory limit, so this is evaluated by itself.
  NodePtr first_part = nullptr;

  explicit operator bool() const { return claimed_node || copy || first_part; }
};

/// The evaluation of one batch of roots. Only taking its nodes and committing them hold the device's lock.
class Batch {
 public:
  Batch(runtime::Context& context, runtime::Stream& stream) : context_(context), stream_(stream) {}

  /// Claims the graph behind the first roots, and drops those from `roots`; or else returns what is in the way.
  Obstacle take(Roots& roots, std::optional<std::uint64_t> limit_bytes) {
    const runtime::InterruptibleLock lock(context_.evaluation_mutex());
    Roots others = take_batch(roots, subgraph_);
    while (interpret_small_inputs()) {
      subgraph_.clear();
      others = take_batch(roots, subgraph_);
    }
    if (Obstacle obstacle{subgraph_.claimed_node(), subgraph_.awaited_copy()}) return obstacle;
    subgraph_.choose_outputs(partial_size);
    if (Obstacle obstacle{.first_part = limit_bytes ? first_part_within(subgraph_, *limit_bytes) : nullptr})
      return obstacle;
    if (std::ranges::any_of(subgraph_.entries(), &Subgraph::Entry::is_output)) claim();
    roots = others;
    return {};
  }

  void run() {
    if (slots_.empty()) return;
    try {
      if (!program_) make();
      for (std::size_t position = 0; position < slots_.size(); ++position) {
        if (slots_[position].buffer) make_readable(*subgraph_.node_at(position), slots_[position].buffer);
      }
      program_->run(context_, stream_, slots_);
    } catch (...) {
      // An Update may have overwritten its base, so what is complete must not be computed again.
      commit();
      throw;
    }
    ++context_.counters().submissions;
    commit();
  }

 private:
  /// Returns whether there were any. They may share nodes with the rest of the graph, which must then be taken again.
  bool interpret_small_inputs() {
    const auto is_pending_input = [](const Subgraph::Entry& entry) { return entry.is_input && !entry.node->buffer; };
    if (std::ranges::none_of(subgraph_.entries(), is_pending_input)) return false;
    small::Interpreter interpreter(context_, &stream_);
    for (const Subgraph::Entry& entry : subgraph_.entries()) {
      if (entry.is_input) interpreter.evaluate(entry.node);
    }
    return true;
  }

  void claim() {
    key_ = subgraph_.key();
    program_ = context_.programs().find(key_);
    if (!program_) {
      graph_ = subgraph_.graph();
      class_key_ = subgraph_.class_key();
      plan_ = std::static_pointer_cast<const Fusion>(context_.plans().find(class_key_));
    }
    std::vector<runtime::Slot> slots = subgraph_.slots();
    for (std::size_t position = 0; position < slots.size() && context_.spiller().is_watching(); ++position) {
      if (slots[position].buffer) slots[position].buffer = restored_buffer(*subgraph_.node_at(position));
    }
    slots_ = std::move(slots);
    subgraph_.claim();
  }

  /// Makes the program for these exact sizes, from the plan of their class if there is one that fits.
  void make() {
    const std::optional<Fusion> fitted = plan_ ? refit(*plan_, graph_, context_.target()) : std::nullopt;
    if (fitted) {
      Steps steps = steps_for(graph_, *fitted, context_.backend());
      program_ = make_program(std::move(steps), plan_);
      return;
    }
    runtime::may_block();
    program_ = context_.backend().compile_graph(graph_);
    ++context_.counters().plans;
    if (program_) return;
    plan_ = std::make_shared<const Fusion>(fuse(graph_, context_.target()));
    program_ = make_program(steps_for(graph_, *plan_, context_.backend()), plan_);
  }

  /// Gives an input that is in host memory a copy on the device, for this run alone.
  void make_readable(const graph::Node& node, runtime::BufferPtr& buffer) const {
    if (buffer->pending_copy) buffer->pending_copy->wait();
    if (!buffer->is_on_device())
      buffer = runtime::copy_for_kernels(runtime::place_of(context_, buffer), node.type(), stream_);
  }

  void commit() {
    const runtime::Uninterruptible whole;
    // Declared before the lock, so that it is destroyed after it.
    std::shared_ptr<runtime::GraphProgram> evicted;
    const runtime::InterruptibleLock lock(context_.evaluation_mutex());
    subgraph_.commit(slots_, partial_size == 0);
    if (graph_.empty() || !program_) return;
    evicted = context_.programs().insert(key_, program_);
    if (plan_) context_.plans().insert(class_key_, plan_);
  }

  runtime::Context& context_;
  runtime::Stream& stream_;
  Subgraph subgraph_;
  /// Empty if there is nothing to run.
  std::vector<runtime::Slot> slots_;
  Hash key_;
  std::shared_ptr<runtime::GraphProgram> program_;
  /// These three are only for a program that is not in the cache.
  ir::Graph graph_;
  Hash class_key_;
  std::shared_ptr<const Fusion> plan_;
};

void wait_until_unclaimed(const graph::Node& node) {
  runtime::may_block();
  while (node.is_claimed.load(std::memory_order_acquire)) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    runtime::poll();
  }
}

/// With `splits`, a batch that does not fit within the memory limit is run in parts.
void run_batches(Roots roots, runtime::Stream& stream, bool splits) {
  runtime::Context& context = roots[0]->context;
  const std::optional<std::uint64_t> limit_bytes = context.spiller().limit_bytes();
  while (!roots.empty()) {
    Obstacle obstacle;
    {
      const runtime::SerialLock turn(context);
      Batch batch(context, stream);
      obstacle = batch.take(roots, splits ? limit_bytes : std::nullopt);
      if (!obstacle) batch.run();
    }
    if (obstacle.claimed_node) {
      wait_until_unclaimed(*obstacle.claimed_node);
    } else if (obstacle.copy) {
      obstacle.copy->join();
    } else if (obstacle.first_part) {
      run_batches({&obstacle.first_part, 1}, stream, false);
    }
  }
}

void evaluate_once(Roots roots, runtime::Stream* stream) {
  const InEvaluation in_evaluation;
  runtime::Context& context = roots[0]->context;
  const auto is_small = [](const NodePtr& root) {
    const NodePtr& base = graph::base_of(root);
    return !base->is_evaluated && !small::large_work_behind(base);
  };
  if (std::ranges::any_of(roots, is_small)) {
    small::Interpreter interpreter(context, stream != nullptr ? stream : &current_stream(context));
    for (const NodePtr& root : roots) {
      if (is_small(root)) interpreter.evaluate(graph::base_of(root));
    }
  }
  const auto is_evaluated = [](const NodePtr& root) { return graph::base_of(root)->is_evaluated.load(); };
  if (std::ranges::all_of(roots, is_evaluated)) return;
  if (stream == nullptr) stream = &current_stream(context);
  stream->throttle();
  run_batches(roots, *stream, true);
}

}  // namespace

PartialEvaluation::PartialEvaluation(std::int64_t size) { partial_size = size; }
PartialEvaluation::~PartialEvaluation() { partial_size = 0; }

bool is_evaluating() { return evaluation_depth > 0; }

std::shared_ptr<const runtime::Buffer> buffer_of(const NodePtr& node) {
  const runtime::InterruptibleLock lock(node->context.evaluation_mutex());
  return graph::base_of(node)->buffer;
}

std::shared_ptr<const runtime::Buffer> resident_buffer(const NodePtr& node) {
  const runtime::SerialLock turn(node->context);
  const runtime::InterruptibleLock lock(node->context.evaluation_mutex());
  return restored_buffer(*graph::base_of(node));
}

void hold_streamed(std::string_view operation, Roots nodes) {
  std::vector<NodePtr> roots = streamed_among(nodes);
  for (NodePtr& root : roots) root = NodePtr(graph::base_of(root));
  if (roots.empty()) return;
  store_reused_values(roots);
  store_growing_states(roots);
  if (roots = streamed_among(roots); !roots.empty()) streamer().evaluate(roots, operation);
}

void evaluate_unasked(Roots roots, runtime::Stream* stream) {
  if (roots.empty()) return;
  const runtime::WaitScope scope;
  hold_streamed({}, roots);
  for (;;) {
    try {
      return evaluate_once(roots, stream);
    } catch (const MemoryError&) {
      if (!reclaim_memory(roots[0]->context)) throw;
    }
  }
}

void evaluate(Roots roots, runtime::Stream* stream) {
  evaluate_unasked(roots, stream);
  if (roots.empty() || roots[0]->context.properties().is_host) return;
  const runtime::WaitScope scope;
  (stream != nullptr ? *stream : current_stream(roots[0]->context)).queue().flush();
}

void prepare_to_read(std::vector<NodePtr> roots) {
  const runtime::WaitScope scope;
  if (const std::vector<NodePtr> streamed = streamed_among(roots); !streamed.empty()) {
    // A part is computed straight into host memory, and so does not come to `hold_streamed`.
    for (const NodePtr& root : streamed) {
      const NodePtr& base = graph::base_of(root);
      if (!graph::is_whole(*root) && is_small_result(*base)) store_growing_states({&base, 1});
    }
    std::erase_if(roots, std::mem_fn(&graph::Node::is_streamed));
    std::ranges::move(streamer().worth_holding(streamed), std::back_inserter(roots));
  }
  evaluate(roots);
}

}  // namespace tenure::engine
