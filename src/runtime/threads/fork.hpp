#pragma once

#include <string>

// Makes `fork` safe, and tracks what the child may still use. A child has none of its parent's threads, so a lock that
// one of them held is never released; and GPU drivers do not work in it. So a fork waits until the other threads have
// left Tenure, and a gate keeps them out until it is over.

namespace tenure::runtime {

/// How many forks lie between the process that loaded Tenure and this one.
int fork_depth();

/// Called by a thread's outermost WaitScope. Entering blocks while another thread forks.
void enter_fork_gate();
void leave_fork_gate();

/// While one lives, this thread is a helper: threads inside Tenure may be waiting for it. So a closing gate still lets
/// it in, until all threads have left.
class HelperThread {
 public:
  HelperThread();
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;
  ~HelperThread();
};

/// Throws DeviceError in a child whose fork timed out at the gate, and went ahead while another thread was inside
/// Tenure.
void check_not_forked_in_use();

/// Detects whether a fork since its construction has made a device unusable in this process.
class ForkWatch {
 public:
  ForkWatch(std::string device_name, bool survives_fork)
      : device_name_(std::move(device_name)), survives_fork_(survives_fork) {}

  bool is_lost() const;
  /// Throws DeviceError if it is lost.
  void check() const;

 private:
  std::string device_name_;
  bool survives_fork_;
  int depth_ = fork_depth();
};

}  // namespace tenure::runtime
