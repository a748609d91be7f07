#pragma once

#include <string>

// What a child of `fork` may still use. It has none of its parent's threads, so a lock that one of them held is never
// released, and a GPU's driver does not serve it.

namespace tenure::runtime {

/// How many forks lie between the process that loaded Tenure and this one.
int fork_depth();

/// Throws DeviceError in a child that was forked while another thread was inside Tenure.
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
