#include "engine/evaluation/record.hpp"

#include <algorithm>

#include "base/environment.hpp"
#include "compiler/schedules/composite.hpp"
#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "engine/evaluation/pending_work.hpp"
#include "engine/evaluation/scope.hpp"
#include "engine/evaluation/streamed_loops.hpp"
#include "engine/evaluation/work_tally.hpp"
#include "engine/small/interpret.hpp"

namespace tenure::engine {
namespace {

using graph::NodePtr;
using ir::NodeKind;

constinit thread_local int record_only_depth = 0;

bool is_volatile(const NodePtr& input) { return input && input->is_volatile(); }
bool is_streamed(const NodePtr& input) { return input && input->is_streamed(); }
bool is_written_by_host(const NodePtr& input) { return is_volatile(input) && graph::base_of(input)->had_host_writer; }

/// The same view of a copy, or a copy of the view, whichever is smaller.
NodePtr snapshot_of(const NodePtr& input) {
  const NodePtr& base = graph::base_of(input);
  if (input->size <= base->size) return record_copy(input);
  return graph::make_node(input->context, ir::Operation(input->operation), {record_copy(base)});
}

NodePtr read_at_once(NodePtr node) {
  if (!node->is_expansion()) {
    const bool must_finish = std::ranges::any_of(node->inputs, is_written_by_host);
    evaluate({&node, 1});
    if (must_finish) buffer_of(node)->wait_to_read();
    finish_if_eager(node);
    return node;
  }
  graph::Inputs inputs = node->inputs;
  for (NodePtr& input : inputs) {
    if (is_volatile(input)) input = snapshot_of(input);
  }
  return record(ir::Operation(node->operation), std::move(inputs));
}

/// The node is streamed.
NodePtr admit_streamed(const NodePtr& node) {
  graph::Inputs& inputs = node->inputs;
  for (NodePtr& input : inputs) {
    if (is_volatile(input)) input = snapshot_of(input);
  }
  if (node->kind() == NodeKind::Update && buffer_of(inputs[0]) && inputs[1]->size <= inputs[0]->size) {
    // What is assigned to a tensor in memory is read now, so that the assignment is still done in place.
    for (NodePtr& input : inputs) {
      if (!is_streamed(input)) continue;
      if (input->is_view()) input = snapshot_of(input);
      hold_streamed("assignment", {&input, 1});
    }
    return record(ir::Operation(node->operation), std::move(inputs));
  }
  bound_streamed_depth(*node);
  PendingWork::of_this_thread(node->context).streamed.add(node);
  return std::ranges::any_of(inputs, is_streamed) ? node : record(ir::Operation(node->operation), std::move(inputs));
}

/// Takes a new node that has inputs, and returns the node that stands for it: with `may_share`, perhaps an equal one.
NodePtr admit(NodePtr node, bool may_share) {
  if (record_only_depth > 0 || node->size == 0) return node;
  node->line = current_source_line();
  if (node->checks) node->checks = bounded(node->checks);
  if (node->is_streamed()) return admit_streamed(node);
  small::classify(*node);
  if (WorkTally::current != nullptr) WorkTally::current->add(node);
  if (std::ranges::any_of(node->inputs, is_volatile)) return read_at_once(std::move(node));

  PendingWork& pending = PendingWork::of_this_thread(node->context);
  // Small work costs less to do twice than to look for. A fill keeps an id of its own, since it may be a placeholder.
  if (!node->is_small && !node->is_fill()) {
    const graph::ValueId value = graph::structural_id(*node);
    if (NodePtr equal = may_share ? pending.find_equal(value) : nullptr) {
      note_result(equal);
      return equal;
    }
    node->value_id.store(value, std::memory_order_relaxed);
  }
  pending.add(node);
  note_result(node);
  // The caller still holds the base of an Update, so evaluating the Update now would copy that.
  if (is_eager() && node->kind() != NodeKind::Update && !node->is_expansion()) finish_if_eager(node);
  return node;
}

/// Unlike a copy that a user asks for, it must not change the order of a later sum.
NodePtr make_copy(const NodePtr& node) {
  NodePtr copy =
      graph::make_node(node->context, {NodeKind::Elementwise, node->dtype(), node->shape(), ir::Op::Copy}, {node});
  copy->patterns = node->patterns;
  return copy;
}

}  // namespace

RecordOnly::RecordOnly() { ++record_only_depth; }
RecordOnly::~RecordOnly() { --record_only_depth; }
bool is_recording_only() { return record_only_depth > 0; }

bool is_eager() {
  static const bool eager = environment_switch("TENURE_EAGER", false);
  return eager;
}

void finish_if_eager(const NodePtr& value) {
  if (!is_eager() || value->is_streamed() || value->is_deleted || !value->context.properties().holds_values) return;
  evaluate({&value, 1});
  buffer_of(value)->wait_to_read();
  check_indices(*value);
}

NodePtr record_rows(graph::RowFunction function, const NodePtr& matrix, DType dtype, std::int64_t columns) {
  NodePtr node = graph::make_node(matrix->context, {NodeKind::Rows, dtype, {matrix->shape()[0], columns}}, {matrix});
  if (node->size == 0) return node;
  bound_streamed_depth(*node);
  // The cut, or another thread, may have evaluated the matrix by now.
  if (!matrix->is_streamed()) return function.apply(matrix, 0);
  node->rows = std::make_shared<const graph::RowFunction>(std::move(function));
  return node;
}

NodePtr record(ir::Operation&& operation, graph::Inputs&& inputs) {
  runtime::Context& context = inputs[0]->context;
  const bool is_copy = operation.kind == NodeKind::Elementwise && operation.op == ir::Op::Copy;
  return admit(graph::make_node(context, std::move(operation), std::move(inputs)), !is_copy);
}

std::vector<NodePtr> record_results(const std::shared_ptr<const schedules::Composite>& composite,
                                    std::vector<NodePtr> inputs, runtime::Context& context, const graph::Checks& checks,
                                    const MakeCheck& make_check) {
  hold_streamed(composite->name(), inputs);
  const bool reads_volatile = std::ranges::any_of(inputs, is_volatile);
  const bool must_finish = std::ranges::any_of(inputs, is_written_by_host);
  const NodePtr launch = graph::make_node(
      context, {.kind = NodeKind::Composite, .dtype = uint8, .composite = composite}, graph::Inputs(std::move(inputs)));
  launch->checks = bounded(graph::merged(launch->checks, checks));
  launch->line = current_source_line();

  std::vector<NodePtr> results;
  for (const schedules::Composite::Result& result : composite->results) {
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
  if (record_only_depth > 0) return results;
  if (WorkTally::current != nullptr) WorkTally::current->add(launch);
  if (reads_volatile) evaluate(all);
  for (const NodePtr& result : all) {
    if (must_finish) buffer_of(result)->wait_to_read();
  }
  for (const NodePtr& result : results) {
    finish_if_eager(result);
    // One launch makes them all, so one may have been evaluated with another.
    if (result->is_evaluated) continue;
    PendingWork::of_this_thread(context).add(result);
    note_result(result);
  }
  return results;
}

void evaluate_if_small(std::span<const NodePtr> results) {
  const auto is_small = [](const NodePtr& node) { return node->size <= ir::max_small_elements; };
  if (record_only_depth == 0 && results[0]->context.properties().interprets_small_work &&
      std::ranges::all_of(results, is_small))
    evaluate_unasked(results);
}

NodePtr record_with_checks(ir::Operation&& operation, graph::Inputs&& inputs, graph::Checks checks) {
  runtime::Context& context = inputs[0]->context;
  NodePtr node = graph::make_node(context, std::move(operation), std::move(inputs));
  node->checks = std::move(checks);
  return admit(std::move(node), false);
}

NodePtr record_copy(const NodePtr& node, const graph::Checks& checks) {
  NodePtr copy = make_copy(node);
  if (checks) copy->checks = graph::merged(copy->checks, checks);
  return admit(std::move(copy), false);
}

NodePtr record_unchecked_copy(const NodePtr& node) {
  NodePtr copy = make_copy(node);
  copy->checks = nullptr;
  return admit(std::move(copy), true);
}

NodePtr prepare_overwrite(const NodePtr& value) {
  if (!graph::is_whole(*value) || value->is_volatile()) return record_copy(value);
  if (value->is_streamed()) return value;
  const NodePtr& base = graph::base_of(value);
  if (!base->is_evaluated) {
    // What can be fused is computed straight into the memory that will be overwritten.
    const bool is_shared = value.use_count() > 1 || base.use_count() > 1;
    if (!ir::is_always_stored(base->kind())) return is_shared ? record_copy(value) : value;
    evaluate_unasked({&base, 1});
  }
  evaluate_readers_of(base);
  return value;
}

void evaluate_readers_of(const NodePtr& base) {
  if (base.use_count() > 1) PendingWork::of_this_thread(base->context).evaluate_readers_of(base);
}

}  // namespace tenure::engine
