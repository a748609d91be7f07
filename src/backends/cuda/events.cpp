#include "backends/cuda/events.hpp"

#include <tuple>

namespace tenure::cuda {
namespace {

constexpr std::string_view finishing = "finish its work";

}  // namespace

CudaEvent::CudaEvent(EventPool& pool, runtime::Timing timing)
    : pool_(pool), free_events_(pool.free_events_[static_cast<std::size_t>(timing)]) {
  const std::lock_guard lock(pool_.mutex_);
  if (!free_events_.empty()) {
    event_ = std::move(free_events_.back());
    free_events_.pop_back();
    return;
  }
  Driver::Handle event = nullptr;
  const unsigned flags = timing == runtime::Timing::Timed ? 0 : Driver::event_disable_timing;
  driver_.check(driver_.EventCreate(&event, flags), "create an event");
  event_.reset(event);
}

CudaEvent::~CudaEvent() {
  if (pool_.fork_watch_.is_lost()) {
    std::ignore = event_.release();
    return;
  }
  const std::lock_guard lock(pool_.mutex_);
  free_events_.push_back(std::move(event_));
}

bool CudaEvent::is_done() const {
  const CurrentContext current(pool_.context_);
  const Driver::Result result = driver_.EventQuery(handle());
  if (result == Driver::not_ready) return false;
  driver_.check(result, finishing);
  return true;
}

void CudaEvent::wait() const {
  const CurrentContext current(pool_.context_);
  driver_.check(driver_.EventSynchronize(handle()), finishing);
}

double CudaEvent::seconds_since(const Marker& earlier) const {
  pool_.fork_watch_.check();
  const CurrentContext current(pool_.context_);
  float milliseconds = 0;
  driver_.check(driver_.EventElapsedTime(&milliseconds, static_cast<const CudaEvent&>(earlier).handle(), handle()),
                "time two events");
  return milliseconds / 1e3;
}

}  // namespace tenure::cuda
