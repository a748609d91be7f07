#include "tenure/buffer.hpp"

#include "engine/evaluation/read_back.hpp"
#include "engine/small/interpret.hpp"
#include "library/core/event.hpp"
#include "library/ops/support.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/field.hpp"

namespace tenure {

BufferInfo buffer_info(const Tensor& x) {
  const graph::NodePtr& node = core::node_of(x);
  BufferInfo info{x.device(), x.memory_space()};
  const ir::Layout layout = graph::layout_of(*node);
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) info.strides.push_back(layout.stride(axis));

  const runtime::InterruptibleLock lock(node->context.evaluation_mutex());
  const runtime::BufferPtr& buffer = graph::base_of(node)->buffer;
  if (!buffer) return info;
  info.size_bytes = buffer->size_bytes();
  info.is_resident = buffer->is_on_device();
  info.allocation_id = buffer->id();
  if (buffer->producer) info.producer = (*buffer->producer)();
  if (!buffer->producer && graph::base_of(node)->is_small)
    info.producer = small::operation_name(graph::base_of(node)->operation);
  if ((!buffer->pending_copy || buffer->pending_copy->is_done()) && buffer->array) info.plugin = buffer->array->info();
  return info;
}

Event ready_event(const Tensor& x) {
  const graph::NodePtr& node = core::node_of(x);
  engine::evaluate({&node, 1});
  const runtime::BufferPtr buffer = engine::buffer_of(node);
  EventState event{&node->context, buffer->last_write(), {}, engine::PendingChecks(*node)};
  if (buffer->pending_copy) event.tasks.push_back(buffer->pending_copy);
  // Ends the epoch, so that the event does not cover later work.
  if (event.point.stream != nullptr) event.point.stream->seal();
  return EventState::wrap(std::move(event));
}

HostCopy to_host(const Tensor& x) {
  auto elements = std::make_shared<const engine::Elements>(engine::read_back(core::node_of(canonical(x))));
  return {elements->place.bytes(), elements};
}

Event copy_to_host_async(const Tensor& x) {
  const graph::NodePtr& node = core::node_of(x);
  const runtime::TaskPtr download = engine::start_read_back(node);
  if (!download) return ready_event(x);
  engine::current_stream(node->context).add_task(download);
  return EventState::wrap({&node->context, {}, {download}, engine::PendingChecks(*node)});
}

const void* data_pointer(const Tensor& x) {
  const graph::NodePtr& node = core::node_of(x);
  core::check_can_lend("data_pointer", node->context, x.memory_space());
  engine::evaluate({&node, 1});
  const runtime::BufferPtr buffer = engine::resident_buffer(node);
  buffer->is_exposed = true;
  engine::check_indices(*node);
  if (buffer->is_on_host()) {
    buffer->wait_to_read();
  } else {
    if (buffer->pending_copy) buffer->pending_copy->wait();
    runtime::Stream& stream = engine::current_stream(node->context);
    buffer->order_read(stream);
    buffer->note_read({&stream, runtime::Point::open});
  }
  const auto offset_bytes = static_cast<std::uint64_t>(graph::layout_of(*node).offset) * itemsize(x.dtype());
  return runtime::host_pointer<void>(buffer->address() + offset_bytes);
}

}  // namespace tenure
