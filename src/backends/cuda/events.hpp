#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"
#include "runtime/threads/fork.hpp"

// The runtime's markers, implemented as pooled CUDA events.

namespace tenure::cuda {

/// Keeps a context's events for reuse, since making one costs more than recording it. Thread-safe.
class EventPool {
 public:
  explicit EventPool(Driver::Handle context) : context_(context) {}

 private:
  friend class CudaEvent;

  Driver::Handle context_;
  runtime::ForkWatch fork_watch_{"cuda", false};
  std::mutex mutex_;
  /// Indexed by `runtime::Timing`.
  std::array<std::vector<Owned>, 2> free_events_;
};

class CudaEvent final : public runtime::Marker {
 public:
  /// The pool's context must be current.
  CudaEvent(EventPool& pool, runtime::Timing timing);
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override;

  Driver::Handle handle() const { return event_.get(); }
  bool is_done() const override;
  void wait() const override;
  double seconds_since(const Marker& earlier) const override;

 private:
  const Driver& driver_ = Driver::get();
  EventPool& pool_;
  std::vector<Owned>& free_events_;
  Owned event_{nullptr, driver_.EventDestroy};
};

}  // namespace tenure::cuda
