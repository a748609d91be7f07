#pragma once

#include <functional>

// No thread may be inside a driver or a compiler, nor any work be running, while the process destroys their statics.

namespace tenure::runtime {

/// Waits for the workers' jobs. Only the first call does, since a driver may be closed to them after it.
void drain_workers_at_exit();

/// Encloses a call into a vendor's library. Once the gate is closed, any thread but the one that closed it sleeps here
/// for good.
class DriverCall {
 public:
  DriverCall() noexcept;
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;
  ~DriverCall();
};

/// Lets a thread call a library for another, which waits for it within a DriverCall and so keeps the exit waiting.
class HelpedCall {
 public:
  explicit HelpedCall(const DriverCall& waiting) noexcept;
  HelpedCall(const HelpedCall&) = delete;
  HelpedCall& operator=(const HelpedCall&) = delete;
  ~HelpedCall();
};

/// While it lives, the exit closes the gate, which lets the calls in flight end and then runs `wait_idle`.
class IdleAtExit {
 public:
  explicit IdleAtExit(std::function<void()> wait_idle);
  IdleAtExit(const IdleAtExit&) = delete;
  IdleAtExit& operator=(const IdleAtExit&) = delete;
  ~IdleAtExit();

  static void close_gate();

 private:
  std::function<void()> wait_idle_;
};

}  // namespace tenure::runtime
