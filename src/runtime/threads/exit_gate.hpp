#pragma once

#include <functional>

// Makes process exit safe. No thread may be inside a driver or a compiler, and no work may be running, while their
// static objects are destroyed. So at exit a gate closes, which keeps other threads out of those libraries.

namespace tenure::runtime {

/// Waits for the workers' jobs. Later calls do nothing, since the gate may by then keep those jobs out of the driver.
void drain_workers_at_exit();
/// Whether that has been called.
bool is_exiting();

/// A scope around a call into a vendor's library. Once the gate is closed, any thread except the one that closed it
/// blocks forever in the constructor.
class DriverCall {
 public:
  DriverCall() noexcept;
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;
  ~DriverCall();
};

/// Lets this thread call a vendor's library on behalf of another thread, even after the gate has closed. That thread
/// must wait for it inside a DriverCall, which delays the exit.
class DelegatedDriverCall {
 public:
  explicit DelegatedDriverCall(const DriverCall& waiting) noexcept;
  DelegatedDriverCall(const DelegatedDriverCall&) = delete;
  DelegatedDriverCall& operator=(const DelegatedDriverCall&) = delete;
  ~DelegatedDriverCall();
};

/// Registers `wait_idle` for as long as this lives. At exit the gate closes, the calls in flight finish, and then
/// `wait_idle` runs.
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
