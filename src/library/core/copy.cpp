// Copies to another device or memory space.

#include "engine/evaluation/pending_checks.hpp"
#include "engine/evaluation/read_back.hpp"
#include "engine/evaluation/scope.hpp"
#include "library/core/tensor_nodes.hpp"
#include "runtime/memory/serial_lock.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure {
namespace {

graph::NodePtr copy_now(const graph::NodePtr& node, runtime::Context& context, MemorySpace space) {
  const std::optional<engine::Elements> on_host = engine::find_on_host(node);
  const engine::Elements source = on_host ? *on_host : engine::locate(node);
  engine::check_indices(*node);
  const runtime::SerialLock turn(context);
  return graph::make_input(context, node->dtype(), node->shape(),
                           runtime::copy(source.place, node->type(), context, space));
}

graph::NodePtr start_copy(const graph::NodePtr& node, runtime::Context& context, MemorySpace space) {
  const engine::Elements source = engine::locate(node);
  // Pending index checks cannot move to another device, so a copy to one performs them first.
  const bool leaves_device = &context != &node->context;
  const engine::PendingChecks checks = leaves_device ? engine::PendingChecks(*node) : engine::PendingChecks();
  const runtime::SerialLock turn(context);
  const runtime::BufferPtr buffer =
      runtime::start_copy(source.place, node->type(), context, space, engine::current_stream(context), source.keeper,
                          [checks] { checks.make(); });
  if (buffer->pending_copy) engine::current_stream(node->context).add_task(buffer->pending_copy);
  graph::NodePtr copy = graph::make_input(context, node->dtype(), node->shape(), buffer);
  if (!leaves_device) copy->checks = node->checks;
  return copy;
}

}  // namespace

Tensor Tensor::to_device(const Device& target, const CopyOptions& options) const {
  runtime::Context& context = target == device() ? node_->context : core::context_for(target);
  if (options.memory_space == memory_space() && &context == &node_->context) return *this;
  const runtime::WaitScope scope;
  Tensor copy = core::wrap(
      options.blocking ? copy_now(node_, context, options.memory_space)
                       : start_copy(core::node_of(core::snapshot_if_shared(*this)), context, options.memory_space));
  if (&context != &node_->context) node_->context.check_values_may_leave();
  return copy;
}

}  // namespace tenure
