#pragma once

#include <string>

// What a child of `fork` may still use. It has none of its parent's threads, so a lock that one of them held is never
// released, and a GPU's driver does not serve it. So a fork waits until the other threads have left Tenure, and a gate
// keeps them out meanwhile.

namespace tenure::runtime {

/// How many forks lie between the process that loaded Tenure and this one.
int fork_depth();

/// For a thread's outermost WaitScope. Entering waits while another thread forks.
void enter_fork_gate();
void leave_fork_gate();

/// While one lives, this thread works for others, which may be inside and waiting for it. So the gate lets it through
/// until all have left.
class HelperThread {
 public:
  HelperThread();
  HelperThread(const HelperThread&) = delete;
  HelperThread& operator=(const HelperThread&) = delete;
  ~HelperThread();
};

/// Throws DeviceError in a child whose fork could wait no longer, and caught another thread inside Tenure.
void check_not_forked_in_use();

/// Knows whether a device that was started when this was made still works in this process.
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
