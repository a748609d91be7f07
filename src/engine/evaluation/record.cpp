#include "engine/evaluation/record.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>

#include "compiler/ir/user_call.hpp"
#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/scope.hpp"
#include "engine/graph/subgraph.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::engine {
namespace {

using graph::NodePtr;
using graph::Subgraph;
using ir::NodeKind;

/// A pending graph may keep this much memory alive that the user has let go of, or else this many buffers.
constexpr std::size_t retained_bytes_budget = std::size_t{16} << 20;
constexpr std::size_t retained_buffers_budget = 6;
/// A smaller tensor is copied for an assignment sooner than its readers are looked for.
constexpr std::size_t large_base_bytes = std::size_t{64} << 10;
constexpr std::size_t max_open_checks = 8;

constinit thread_local int record_only_depth = 0;

/// Evaluates the node if its graph has grown too heavy, or keeps too much memory alive. It returns true if that is left
/// to the caller.
bool run_if_heavy(const NodePtr& node) {
  runtime::Context& context = node->context;
  // The node's own figures are upper bounds, and spare most calls the exact count.
  const std::int64_t weight = node->weight.load(std::memory_order_relaxed);
  const bool may_retain_too_much = weight > graph::buffer_weight * std::int64_t{retained_buffers_budget} &&
                                   node->read_bytes.load(std::memory_order_relaxed) > retained_bytes_budget;
  if (weight <= weight_budget && !may_retain_too_much) return false;

  runtime::Stream& stream = current_stream(context);
  stream.throttle();
  const runtime::InterruptibleLock lock(context.evaluation_mutex());
  Subgraph subgraph;
  subgraph.add(node);
  node->weight.store(subgraph.weight(), std::memory_order_relaxed);
  node->read_bytes.store(subgraph.read_bytes(), std::memory_order_relaxed);
  const Subgraph::Retained retained = subgraph.retained();
  const bool retains_too_much =
      retained.bytes > std::max(retained_bytes_budget, retained_buffers_budget * retained.largest_bytes);
  // An expansion is usually reduced again a few steps later, so it gets some more room.
  if (node->is_expansion() ? subgraph.weight() > 2 * weight_budget
                           : subgraph.weight() > weight_budget || retains_too_much) {
    subgraph.choose_outputs();
    // Under a limit it may have to be run in parts.
    if (context.spiller().limit_bytes()) return true;
    run(context, stream, subgraph);
  }
  return false;
}

void bound_graph(const NodePtr& node) {
  if (run_if_heavy(node)) evaluate({&node, 1});
}

/// Whether the node is the first in its graph to be much smaller than the large buffers behind it.
bool is_small_result(const graph::Node& node) {
  constexpr std::size_t min_read_bytes = std::size_t{1} << 20;
  const std::size_t read_bytes = node.read_bytes.load(std::memory_order_relaxed);
  if (read_bytes < min_read_bytes) return false;
  const auto is_small_view = [](const NodePtr& input) {
    return input && 4 * input->size <= graph::base_of(input)->size;
  };
  const NodeKind kind = node.operation.kind;
  if (kind == NodeKind::Reduce) return true;
  return 4 * node.size_bytes() <= read_bytes &&
         (kind == NodeKind::Gather || kind == NodeKind::Matmul || kind == NodeKind::Result ||
          std::ranges::any_of(node.inputs, is_small_view));
}

/// A loop that keeps one small result for each large tensor builds many graphs, each within the budget. So each thread
/// watches its latest such results, and evaluates them when that frees enough memory.
void bound_small_results(const NodePtr& latest) {
  constexpr std::size_t max_watched = 64;
  thread_local std::deque<std::weak_ptr<graph::Node>> watched;
  runtime::Context& context = latest->context;
  std::vector<NodePtr> pending;
  {
    const runtime::InterruptibleLock lock(context.evaluation_mutex());
    Subgraph subgraph;
    for (const std::weak_ptr<graph::Node>& entry : watched) {
      NodePtr node = entry.lock();
      if (!node || &node->context != &context || node->buffer) continue;
      subgraph.add(node);
      pending.push_back(std::move(node));
    }
    if (subgraph.read_bytes() > retained_bytes_budget) subgraph.choose_outputs();
    if (subgraph.read_bytes() <= retained_bytes_budget || subgraph.freed_bytes() <= retained_bytes_budget)
      pending.clear();
  }
  evaluate(pending);
  std::erase_if(watched, std::mem_fn(&std::weak_ptr<graph::Node>::expired));
  if (watched.size() == max_watched) watched.pop_front();
  watched.push_back(latest);
}

/// Many checks become one of each kind, which knows less of what was indexed.
void bound_checks(graph::Node& node) {
  if (!node.checks || node.checks->size() <= max_open_checks) return;
  std::vector<std::pair<graph::IndexCheck::DescribeAny, NodePtr>> kinds;
  for (const auto& check : *node.checks) {
    const auto kind = std::ranges::find(kinds, check->describe_any, [](const auto& known) { return known.first; });
    if (kind == kinds.end()) {
      kinds.emplace_back(check->describe_any, check->worst);
    } else {
      kind->second = record({NodeKind::Elementwise, int64, {}, ir::Op::Maximum}, {kind->second, check->worst});
    }
  }
  graph::CheckList few;
  for (const auto& [describe, worst] : kinds)
    few.push_back(std::make_shared<const graph::IndexCheck>(worst, describe, describe));
  node.checks = std::make_shared<const graph::CheckList>(std::move(few));
}

/// Nodes do not know their consumers. So that an assignment can find those of its base, each thread remembers its
/// latest nodes that read much memory. One that is missed costs a copy, no more.
class LatestReaders {
 public:
  static LatestReaders& of_this_thread() {
    thread_local LatestReaders readers;
    return readers;
  }

  void add(const NodePtr& node) { nodes_[count_++ % nodes_.size()] = node; }

  std::vector<NodePtr> held_readers(const graph::Node& source) const {
    const runtime::InterruptibleLock lock(source.context.evaluation_mutex());
    Subgraph subgraph;
    for (const std::weak_ptr<graph::Node>& entry : nodes_) {
      const NodePtr node = entry.lock();
      if (node && &node->context == &source.context && !node->buffer) subgraph.add(node);
    }
    return subgraph.held_readers(source);
  }

 private:
  std::array<std::weak_ptr<graph::Node>, 128> nodes_;
  std::size_t count_ = 0;
};

bool is_volatile(const NodePtr& input) { return input && input->is_volatile(); }

/// The same view of a copy, or a copy of the view, whichever is smaller.
NodePtr snapshot_of(const NodePtr& input) {
  const NodePtr& base = graph::base_of(input);
  if (input->size <= base->size) return record_copy(input);
  return graph::make_node(input->context, input->operation, {record_copy(base)});
}

bool is_written_by_host(const NodePtr& input) { return is_volatile(input) && graph::base_of(input)->had_host_writer; }

NodePtr read_at_once(NodePtr node) {
  if (!node->is_expansion()) {
    const bool must_finish = std::ranges::any_of(node->inputs, is_written_by_host);
    evaluate({&node, 1});
    if (must_finish) buffer_of(node)->wait_to_read();
    return node;
  }
  graph::Inputs inputs = node->inputs;
  for (NodePtr& input : inputs) {
    if (is_volatile(input)) input = snapshot_of(input);
  }
  return record(node->operation, std::move(inputs));
}

bool is_streamed(const NodePtr& input) { return input && input->is_streamed(); }

/// A pass over a file costs so much that nothing is evaluated early, but for a small result of a very long chain.
NodePtr record_streamed(ir::Operation operation, graph::Inputs inputs) {
  constexpr std::int64_t max_weight = 16 * weight_budget;
  constexpr std::size_t small_bytes = std::size_t{1} << 20;
  runtime::Context& context = inputs[0]->context;
  for (NodePtr& input : inputs) {
    if (is_volatile(input)) input = snapshot_of(input);
  }
  if (operation.kind == NodeKind::Update && buffer_of(inputs[0]) && inputs[1]->size <= inputs[0]->size) {
    // What is assigned to a tensor in memory is read now, so that the assignment is still done in place.
    for (NodePtr& input : inputs) {
      if (!is_streamed(input)) continue;
      if (input->is_view()) input = snapshot_of(input);
      hold_streamed("assignment", {&input, 1});
    }
    return record(std::move(operation), std::move(inputs));
  }
  NodePtr node = graph::make_node(context, std::move(operation), std::move(inputs));
  bound_checks(*node);
  if (node->weight.load(std::memory_order_relaxed) > max_weight && node->size_bytes() <= small_bytes)
    evaluate({&node, 1});
  return node;
}

}  // namespace

RecordOnly::RecordOnly() { ++record_only_depth; }
RecordOnly::~RecordOnly() { --record_only_depth; }

NodePtr record_rows(graph::RowFunction function, const NodePtr& matrix, DType dtype, std::int64_t columns) {
  NodePtr node = graph::make_node(matrix->context, {NodeKind::Rows, dtype, {matrix->shape()[0], columns}}, {matrix});
  if (node->size == 0) return node;
  // Another thread may have evaluated the matrix by now.
  if (!node->is_streamed()) return function.apply(matrix, 0);
  node->rows = std::make_shared<const graph::RowFunction>(std::move(function));
  return node;
}

NodePtr record(ir::Operation operation, graph::Inputs inputs) {
  runtime::Context& context = inputs[0]->context;
  if (record_only_depth > 0) return graph::make_node(context, std::move(operation), std::move(inputs));
  if (std::ranges::any_of(inputs, is_streamed)) return record_streamed(std::move(operation), std::move(inputs));
  const NodeKind kind = operation.kind;
  const bool reads_volatile = std::ranges::any_of(inputs, is_volatile);
  // The caller still holds the base of an Update, so evaluating the Update now would copy that.
  if (kind == NodeKind::Update) bound_graph(inputs[0]);
  NodePtr node = graph::make_node(context, std::move(operation), std::move(inputs));
  bound_checks(*node);
  if (reads_volatile) return read_at_once(std::move(node));
  const bool is_small = is_small_result(*node);
  if (kind != NodeKind::Update) bound_graph(node);
  if (is_small) bound_small_results(node);
  if (node->read_bytes.load(std::memory_order_relaxed) >= large_base_bytes) LatestReaders::of_this_thread().add(node);
  note_result(node);
  return node;
}

std::vector<NodePtr> record_call(const std::shared_ptr<const ir::UserCall>& call, std::vector<NodePtr> inputs,
                                 runtime::Context& context, const graph::Checks& checks, const MakeCheck& make_check) {
  hold_streamed("a kernel of your own", inputs);
  const bool reads_volatile = std::ranges::any_of(inputs, is_volatile);
  const bool must_finish = std::ranges::any_of(inputs, is_written_by_host);
  // The caller still holds the tensors that the results start from, so evaluating the call now would copy those.
  for (const NodePtr& input : inputs) {
    if (input->operation.kind != NodeKind::Scalar) bound_graph(input);
  }
  const NodePtr launch = graph::make_node(context, {.kind = NodeKind::Call, .dtype = uint8, .call = call},
                                          graph::Inputs(std::move(inputs)));
  launch->checks = graph::merged(launch->checks, checks);
  bound_checks(*launch);

  std::vector<NodePtr> results;
  for (const ir::UserCall::Result& result : call->results) {
    results.push_back(graph::make_node(
        context, {.kind = NodeKind::Result, .dtype = result.dtype, .shape = result.shape, .result = results.size()},
        {launch}));
    if (results.back()->size != 0) launch->results.push_back(results.back());
  }
  const std::vector<NodePtr> all = results;
  if (make_check) {
    results.back()->checks = nullptr;
    const auto own = std::make_shared<const graph::CheckList>(1, make_check(results.back()));
    results.pop_back();
    for (const NodePtr& result : results) result->checks = graph::merged(result->checks, own);
  }
  if (reads_volatile) evaluate(all);
  for (const NodePtr& result : all) {
    if (must_finish) buffer_of(result)->wait_to_read();
  }
  for (const NodePtr& result : results) {
    if (result->size == 0) continue;
    if (is_small_result(*result)) bound_small_results(result);
    if (result->read_bytes.load(std::memory_order_relaxed) >= large_base_bytes)
      LatestReaders::of_this_thread().add(result);
    note_result(result);
  }
  return results;
}

NodePtr record_copy(const NodePtr& node) {
  return record({NodeKind::Elementwise, node->dtype(), node->shape(), ir::Op::Copy}, {node});
}

NodePtr prepare_overwrite(const NodePtr& value) {
  if (!graph::is_whole(*value) || value->is_volatile()) return record_copy(value);
  if (value->is_streamed()) return value;
  const NodePtr& base = graph::base_of(value);
  const bool is_shared = value.use_count() > 1 || base.use_count() > 1;
  const bool may_have_readers = is_shared && base->size_bytes() >= large_base_bytes;
  if (!buffer_of(base)) {
    // What can be fused is computed straight into the memory that will be overwritten.
    if (!ir::is_always_stored(base->operation.kind)) return is_shared ? record_copy(value) : value;
    evaluate({&base, 1});
  }
  if (may_have_readers) evaluate_small_readers(*base);
  return value;
}

void evaluate_small_readers(const graph::Node& base) {
  std::vector<NodePtr> readers = LatestReaders::of_this_thread().held_readers(base);
  std::erase_if(readers, [&](const NodePtr& reader) { return 2 * reader->size_bytes() > base.size_bytes(); });
  evaluate(readers);
}

}  // namespace tenure::engine
