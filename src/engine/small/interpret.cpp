#include "engine/small/interpret.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/error.hpp"
#include "compiler/interpreter/element_program.hpp"
#include "compiler/interpreter/strided.hpp"
#include "compiler/schedules/sort/sort.hpp"
#include "engine/graph/subgraph.hpp"
#include "engine/small/hot_ops.hpp"
#include "engine/small/operands.hpp"
#include "engine/small/primitives.hpp"
#include "runtime/trace.hpp"

namespace tenure::small {
namespace {

using graph::Node;
using graph::NodePtr;
using ir::NodeKind;

bool is_at_hand(const Node& base) { return base.is_small.load(std::memory_order_relaxed) || data_of(base) != nullptr; }

/// The base of an input that the interpreter can neither read nor compute, if there is one.
const NodePtr* large_input_of(const Node& node) {
  for (const NodePtr& input : node.inputs) {
    if (input && !is_at_hand(*graph::base_of(input))) return &graph::base_of(input);
  }
  return nullptr;
}

/// Whether `input` is freed once `node` is evaluated, and has memory that can hold the result.
bool can_donate(const NodePtr& input, const Node& node) {
  if (!input || !input->buffer || input->size != node.size || input->dtype() != node.dtype()) return false;
  const long own_pointers = node.kind() == NodeKind::Update ? 1 : std::ranges::count(node.inputs, input);
  const bool is_free = input.use_count() == own_pointers && input->buffer.use_count() == 1 && !input->is_foreign &&
                       input->space == MemorySpace::Device && input->buffer->slab() == nullptr;
  // Whoever held it last must have finished with it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return is_free;
}

/// The input whose buffer the result takes over, or null.
Node* donor_for(const Node& node) {
  const std::size_t candidates = node.kind() == NodeKind::Elementwise ? 3 : node.kind() == NodeKind::Update ? 1 : 0;
  for (std::size_t position = 0; position < candidates; ++position) {
    if (can_donate(node.inputs[position], node)) return node.inputs[position].get();
  }
  return nullptr;
}

void compute_elementwise(const Node& node, std::byte* result) {
  const Node& first = *node.inputs[0];
  const std::size_t element_bytes = itemsize(node.dtype());
  if (node.operation.op == ir::Op::Copy) {
    if (base_data_of(first) == result) return;
    return interpreter::copy_strided(node.shape(), element_bytes, result, ir::packed_layout(node.shape()),
                                     base_data_of(first), broadcast_layout_of(first, node.shape()));
  }
  interpreter::LoopOperands operands{};
  unsigned uniform = 0;
  bool varies = false;
  for (std::size_t position = 0; position < operands.size() && node.inputs[position]; ++position) {
    const Packed input = broadcast_input(*node.inputs[position], node.shape(), node.size, position);
    operands[position] = input.data;
    uniform |= input.is_uniform ? 1U << position : 0;
    varies = varies || !input.is_uniform;
  }
  const auto& program =
      interpreter::ElementProgram::of(node.operation.op, node.dtype(), first.dtype(), node.context.target());
  if (varies && !program.is_one_loop() && run_compiled(node, program, result, operands, uniform)) return;
  program.run(result, operands, varies ? static_cast<std::size_t>(node.size) : 1, uniform);
  if (!varies && node.size > 1)
    interpreter::copy_line(node.size - 1, element_bytes, result + element_bytes, 1, result, 0);
}

void compute_update(const Node& node, std::byte* result) {
  const Node& base = *node.inputs[0];
  if (data_of(base) != result) std::memcpy(result, data_of(base), node.size_bytes());
  const Node& values = *node.inputs[1];
  write_values(result, values.shape(), node.operation.layout, values, node.inputs[2].get(), node.operation.op);
}

void compute_into(const Node& node, std::byte* result) {
  switch (node.kind()) {
    case NodeKind::Elementwise: return compute_elementwise(node, result);
    case NodeKind::Reduce: return compute_reduction(node, result);
    case NodeKind::Scan: return compute_scan(node, result);
    case NodeKind::Gather: return compute_gather(node, result);
    case NodeKind::Update: return compute_update(node, result);
    case NodeKind::Contraction: return compute_matmul(node, result);
    case NodeKind::Composite: return compute_sort(node, result);
    case NodeKind::Scalar: std::memcpy(result, &node.scalar, node.size_bytes()); return;
    case NodeKind::Iota:
      std::iota(reinterpret_cast<std::int64_t*>(result), reinterpret_cast<std::int64_t*>(result) + node.size, 0);
      return;
    default: ensure(node.kind() == NodeKind::Empty, "a small node is of a kind that the interpreter knows");
  }
}

void compute_observed(const Node& node, std::byte* result, runtime::Stream* stream) {
  const runtime::Attribution attribution({{node.line}});
  const std::string name = formatted("interpret {} over {}", operation_name(node.operation), to_string(node.shape()));
  const runtime::Submission submission(stream != nullptr ? *stream : node.context.streams().main(), {}, {}, "kernel",
                                       name);
  compute_into(node, result);
}

}  // namespace

std::string operation_name(const ir::Operation& operation) {
  switch (operation.kind) {
    case NodeKind::Elementwise: return ir::snake_case_name(operation.op);
    case NodeKind::Reduce: return std::string(ir::reducer_name(operation.reducer));
    case NodeKind::Scan: return formatted("running {}", ir::reducer_name(operation.reducer));
    case NodeKind::Gather: return "gather";
    case NodeKind::Update: return "update";
    case NodeKind::Contraction: return "matmul";
    case NodeKind::Composite: return std::string(operation.composite->name());
    default: return "fill";
  }
}

void classify(Node& node) {
  if (node.size > ir::max_small_elements || !node.context.properties().interprets_small_work) return;
  if (node.operation.composite && node.operation.composite->name() != schedules::Sort::routine_name) return;
  for (const NodePtr& input : node.inputs) {
    if (input && input->size > ir::max_small_elements) return;
  }
  node.has_small_tensors = true;
  node.is_small.store(large_input_of(node) == nullptr, std::memory_order_relaxed);
}

NodePtr large_work_behind(const NodePtr& node) {
  if (is_at_hand(*node)) return nullptr;
  if (!node->has_small_tensors) return node;
  std::optional<runtime::InterruptibleLock> lock;
  if (!runtime::InterruptibleLock::is_held(node->context.evaluation_mutex()))
    lock.emplace(node->context.evaluation_mutex());
  for (std::vector<const NodePtr*> path = {&node}; !path.empty();) {
    const NodePtr& last = *path.back();
    if (!last->has_small_tensors || last->is_claimed) return last;
    if (const NodePtr* input = large_input_of(*last)) {
      path.push_back(input);
    } else {
      last->is_small = true;
      path.pop_back();
    }
  }
  return nullptr;
}

Interpreter::~Interpreter() {
  if (!has_computed_) return;
  context_.counters().launches.fetch_add(1, std::memory_order_relaxed);
  context_.counters().submissions.fetch_add(1, std::memory_order_relaxed);
}

void Interpreter::compute(const NodePtr& node) {
  Node* donor = donor_for(*node);
  runtime::BufferPtr own = donor == nullptr ? context_.allocate(node->size_bytes(), nullptr) : nullptr;
  runtime::BufferPtr& buffer = donor == nullptr ? own : donor->buffer;
  std::byte* result = runtime::host_pointer(buffer->address());
  runtime::is_observed() ? compute_observed(*node, result, stream_) : compute_into(*node, result);
  buffer->producer = nullptr;
  graph::set_buffer(node, std::move(buffer));
  has_computed_ = true;
}

void Interpreter::evaluate(const NodePtr& root) {
  if (root->buffer) return;
  const auto missing_input = [](const Node& node) -> const NodePtr* {
    for (const NodePtr& input : node.inputs) {
      if (input && base_data_of(*input) == nullptr) return &graph::base_of(input);
    }
    return nullptr;
  };
  if (missing_input(*root) == nullptr) return compute(root);
  thread_local std::vector<const NodePtr*> path;
  for (path.assign(1, &root); !path.empty();) {
    if (const NodePtr* missing = missing_input(**path.back())) {
      path.push_back(missing);
    } else {
      compute(*path.back());
      path.pop_back();
    }
  }
}

std::string describe(const std::vector<NodePtr>& roots) {
  constexpr std::size_t max_shown = 24;
  graph::Subgraph subgraph(graph::Subgraph::SmallNodes::AreIncluded);
  for (const NodePtr& root : roots) subgraph.add(root);
  std::vector<std::string> names;
  std::vector<const SourceLine*> lines;
  std::int64_t largest = 1;
  for (const graph::Subgraph::Entry& entry : subgraph.entries()) {
    const Node& node = *entry.node;
    if (entry.is_input || node.is_view() || (node.is_anonymous && !entry.is_output)) continue;
    names.push_back(operation_name(node.operation));
    lines.push_back(node.line);
    largest = std::max(largest, node.size);
  }
  if (names.size() > max_shown) {
    names[max_shown] = formatted("and {} more", names.size() - max_shown);
    names.resize(max_shown + 1);
  }
  const std::string source = describe_lines(lines);
  return formatted("interpret, over at most {} elements: {}\n{}", largest, joined(names),
                   source.empty() ? "" : formatted("   from {}\n", source));
}

}  // namespace tenure::small
