#pragma once

#include <atomic>
#include <mutex>

#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {

/// A value that takes long to make, such as a library that is loaded. The first thread that asks makes it, and others
/// wait in a way that can be interrupted.
template <class T>
class Once {
 public:
  template <class Make>
  const T& get(const Make& make) {
    if (is_made_.load(std::memory_order_acquire)) return value_;
    const InterruptibleLock lock(mutex_);
    if (!is_made_) value_ = make();
    is_made_.store(true, std::memory_order_release);
    return value_;
  }

 private:
  std::timed_mutex mutex_;
  std::atomic<bool> is_made_ = false;
  T value_ = {};
};

}  // namespace tenure::runtime
