#pragma once

#include "base/clock.hpp"
#include "runtime/backend.hpp"

namespace tenure::runtime {

/// The marker of a synchronous queue, which finishes each piece of work before the call returns.
class HostMarker final : public Marker {
 public:
  bool is_done() const override { return true; }
  void wait() const override {}

  double seconds_since(const Marker& earlier) const override {
    return seconds_ - static_cast<const HostMarker&>(earlier).seconds_;
  }

 private:
  double seconds_ = clock_seconds();
};

/// The base class for a synchronous queue.
class ImmediateQueue : public Queue {
 public:
  std::shared_ptr<const Marker> mark(Timing /*timing*/) override { return std::make_shared<HostMarker>(); }
  void wait_for(const Marker& /*marker*/) override {}
};

}  // namespace tenure::runtime
