#include "tenure/stream.hpp"

#include "library/core/event.hpp"
#include "library/core/tensor_nodes.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure {
namespace {

using engine::HeldStream;

std::shared_ptr<HeldStream> lease_stream(runtime::Context& context) {
  return std::make_shared<HeldStream>(context, context.streams().lease());
}

}  // namespace

Stream::Stream(const std::optional<Device>& device) : held_(lease_stream(core::context_for(device))) {}

Stream Stream::current(const std::optional<Device>& device) {
  runtime::Context& context = core::context_for(device);
  if (std::shared_ptr<HeldStream> held = engine::scope_stream(context)) return Stream(std::move(held));
  const std::shared_ptr<runtime::Stream> unowned(std::shared_ptr<void>(), &context.streams().main());
  return Stream(std::make_shared<HeldStream>(context, unowned));
}

Device Stream::device() const { return held_->context().device(); }

Event Stream::record() const {
  const runtime::WaitScope scope;
  runtime::Stream& stream = held_->stream();
  held_->start_results();
  stream.throttle();
  stream.resume();
  auto [point, timestamp] = stream.mark_timed();
  return EventState::wrap({&held_->context(), point, stream.take_tasks(), {}, std::move(timestamp)});
}

void Stream::wait(const Event& event) const {
  const EventState& state = EventState::of(event);
  if (state.context != &held_->context()) return event.wait();
  held_->stream().wait_for(state.point);
  for (const runtime::TaskPtr& task : state.tasks) held_->stream().add_task(task);
}

std::optional<std::uintptr_t> Stream::native_handle() const {
  held_->stream().resume();
  return held_->stream().queue().native_handle();
}

bool Stream::operator==(const Stream& other) const { return &held_->stream() == &other.held_->stream(); }

StreamScope::StreamScope(const Stream& stream) : stream_(stream), scope_(engine::Scope::open(stream.held_)) {}

StreamScope::~StreamScope() {
  const runtime::Uninterruptible whole;
  try {
    scope_->close(std::uncaught_exceptions() == exceptions_);
  } catch (const std::exception&) {
    // The result stays pending, and reading it throws the error again.
  }
}

void StreamScope::close() { scope_->close(true); }
void StreamScope::abandon() { scope_->close(false); }

}  // namespace tenure
