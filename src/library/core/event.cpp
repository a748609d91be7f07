#include "library/core/event.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure {
namespace {

/// When the event was done, on the host's clock.
double seconds_at(const EventState& event, const runtime::DeviceClock& clock) {
  double seconds = clock.seconds_at(*event.timestamp);
  for (const runtime::TaskPtr& task : event.tasks) seconds = std::max(seconds, task->end_seconds());
  return seconds;
}

std::exception_ptr error_of(const Event& event) {
  try {
    event.wait();
  } catch (const Error&) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace

Device Event::device() const { return state_->context->device(); }

bool Event::is_done() const {
  if (!std::ranges::all_of(state_->tasks, &runtime::Task::is_done)) return false;
  try {
    return state_->point.is_done();
  } catch (const Error&) {
    return true;
  }
}

void Event::wait() const {
  const runtime::WaitScope scope;
  for (const runtime::TaskPtr& task : state_->tasks) task->join();
  state_->point.wait();
  for (const runtime::TaskPtr& task : state_->tasks) task->wait();
  state_->checks.make();
}

double Event::seconds_since(const Event& earlier) const {
  const EventState& start = *earlier.state_;
  const EventState& end = *state_;
  if (!start.timestamp || !end.timestamp)
    fail<ValueError>("seconds_since: only an event that a stream recorded has a time, and a tensor's has none");
  if (start.context != end.context) {
    fail<DeviceError>("seconds_since: the events are of different devices: {} and {}", device().name(),
                      earlier.device().name());
  }
  earlier.wait();
  wait();
  if (start.tasks.empty() && end.tasks.empty()) return end.timestamp->seconds_since(*start.timestamp);
  const runtime::DeviceClock clock(end.context->backend());
  return seconds_at(end, clock) - seconds_at(start, clock);
}

void Event::add_callback(Callback callback) const {
  if (!callback) fail<ValueError>("add_callback: the callback is empty");
  if (is_done()) return callback(error_of(*this));
  runtime::Worker::for_callbacks().submit(
      [event = *this] { return event.is_done(); },
      [event = *this, callback = std::move(callback)] { callback(error_of(event)); });
}

}  // namespace tenure
