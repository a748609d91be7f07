#pragma once

#include <functional>

// No thread may be inside a driver, nor any work be running, while the process destroys that driver's statics.

namespace tenure::vulkan {

/// Encloses a call into a driver. Once the process is exiting, any thread but the exiting one sleeps here for good.
class DriverCall {
 public:
  DriverCall() noexcept;
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;
  ~DriverCall();
};

/// While it lives, the exit lets the calls in flight end, stops all later ones, and then runs `wait_idle`.
class IdleAtExit {
 public:
  explicit IdleAtExit(std::function<void()> wait_idle);
  IdleAtExit(const IdleAtExit&) = delete;
  IdleAtExit& operator=(const IdleAtExit&) = delete;
  ~IdleAtExit();

 private:
  static void close_gate();

  std::function<void()> wait_idle_;
};

}  // namespace tenure::vulkan
