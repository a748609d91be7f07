#include "library/core/moves.hpp"

#include <optional>
#include <unordered_map>
#include <vector>

#include "library/core/tensor_nodes.hpp"
#include "runtime/line_profile.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::core {
namespace {

using graph::Node;
using graph::NodePtr;
using ir::NodeKind;

bool has_same_bits(ir::Op op, const ir::Target& here, const ir::Target& there) {
  return ir::op_class(op) == ir::OpClass::Primitive ||
         (here.fused_multiply_add == there.fused_multiply_add && here.native_functions == there.native_functions);
}

/// Whether the node is pending, and would give the same bits on that target. It needs the evaluation lock.
bool can_record_again(const Node& node, const ir::Target& target) {
  if (node.buffer || node.is_claimed || node.checks || node.is_streamed()) return false;
  switch (node.kind()) {
    case NodeKind::Scalar:
    case NodeKind::Iota:
    case NodeKind::Empty:
    case NodeKind::Gather: return true;
    case NodeKind::Elementwise: return has_same_bits(node.operation.op, node.context.properties().target, target);
    default: return false;
  }
}

/// The nodes that a move records again or copies, each after its inputs.
class MovePlan {
 public:
  MovePlan(const NodePtr& root, const runtime::Context& destination) : target_(destination.properties().target) {
    {
      const runtime::InterruptibleLock lock(root->context.evaluation_mutex());
      collect(root);
    }
    if (!is_worse_than_copy(*root)) return;
    steps_ = {{root, std::nullopt}};
    size_ = {root->size_bytes()};
  }

  const MoveSize& size() const { return size_; }

  NodePtr run(runtime::Context& context) const {
    std::unordered_map<const Node*, NodePtr> made;
    for (const Step& step : steps_) {
      if (!step.inputs) {
        made[step.node.get()] = node_of(wrap(step.node).to_device(context.device()));
        continue;
      }
      graph::Inputs inputs = *step.inputs;
      for (NodePtr& input : inputs) {
        if (input) input = made.at(input.get());
      }
      made[step.node.get()] = record_again(*step.node, std::move(inputs), context);
    }
    return made.at(steps_.back().node.get());
  }

 private:
  struct Step {
    NodePtr node;
    /// Nothing if the node is copied.
    std::optional<graph::Inputs> inputs;
  };

  /// Every call on a pending array makes a plan, so a long history is not followed: it is computed where it is.
  static constexpr std::size_t near_nodes = 12;

  bool is_worse_than_copy(const Node& root) const {
    return size_.copied_bytes > root.size_bytes() && !root.is_expansion();
  }

  /// Of a small part of a stored tensor, only that part is copied. The source of a Gather has a shape that does not
  /// tell what is read of it.
  bool is_copied(const Node& node, bool is_gathered) const {
    if (!node.is_view()) return !can_record_again(node, target_);
    return !is_gathered && 2 * node.size < node.inputs[0]->size && !can_record_again(*node.inputs[0], target_);
  }

  void collect(const NodePtr& root) {
    struct Visit {
      const NodePtr* node;
      bool is_gathered = false;
      bool has_inputs_done = false;
    };
    // For each node that has a step: whether that copies it.
    std::unordered_map<const Node*, bool> seen;
    std::vector<Visit> stack = {{&root}};
    while (!stack.empty()) {
      const Visit visit = stack.back();
      stack.pop_back();
      const NodePtr& node = *visit.node;
      if (visit.has_inputs_done) {
        steps_.push_back({node, node->inputs});
        continue;
      }
      const bool is_far = seen.size() >= near_nodes && node->inputs[0] && !node->is_expansion() && !visit.is_gathered;
      const bool copies = is_far || is_copied(*node, visit.is_gathered);
      const auto [known, is_new] = seen.try_emplace(node.get(), copies);
      // A view that was copied for one use is recorded as well if a Gather needs all of its base.
      if (!is_new && (copies || !std::exchange(known->second, false))) continue;
      if (copies) {
        steps_.push_back({node, std::nullopt});
        size_.copied_bytes += node->size_bytes();
        size_.stores_expansion = size_.stores_expansion || node->is_expansion();
        if (is_worse_than_copy(*root)) return;
        continue;
      }
      stack.push_back({visit.node, false, true});
      for (const NodePtr& input : node->inputs) {
        if (input) stack.push_back({&input, node->kind() == NodeKind::Gather && &input == node->inputs.begin()});
      }
    }
  }

  static NodePtr record_again(const Node& node, graph::Inputs&& inputs, runtime::Context& context) {
    NodePtr again;
    if (node.kind() == NodeKind::Scalar) {
      again = graph::make_scalar(context, node.dtype(), node.scalar);
      again->is_anonymous = node.is_anonymous;
    } else if (node.is_view() || node.is_decoding || !inputs[0]) {
      again = graph::make_node(context, ir::Operation(node.operation), std::move(inputs));
      again->is_decoding = node.is_decoding;
      again->block_strides = node.block_strides;
    } else {
      again = engine::record(ir::Operation(node.operation), std::move(inputs));
    }
    return again;
  }

  const ir::Target& target_;
  std::vector<Step> steps_;
  MoveSize size_;
};

}  // namespace

bool can_move(const Node& node) {
  const Node& base = node.is_view() ? *node.inputs[0] : node;
  return !node.is_deleted && !node.is_streamed() && !node.is_volatile() && base.space == MemorySpace::Device;
}

MoveSize size_of_move(const NodePtr& node, const runtime::Context* destination) {
  // Below this size, looking at the graph takes longer than the copy.
  constexpr std::size_t small_bytes = 64 << 10;
  const Node& base = *graph::base_of(node);
  if (base.size_bytes() <= small_bytes || base.is_evaluated.load(std::memory_order_relaxed))
    return {std::min(node->size_bytes(), base.size_bytes())};
  return MovePlan(node, destination != nullptr ? *destination : node->context).size();
}

NodePtr moved(const NodePtr& node, runtime::Context& context) {
  if (&node->context == &context) return node;
  const MovePlan plan(node, context);
  if (plan.size().copied_bytes > 0) runtime::add_to_profile({.moves = 1});
  return plan.run(context);
}

}  // namespace tenure::core
