#pragma once

#include <atomic>
#include <thread>

namespace tenure {

/// A lock for sections that never wait. Taking and releasing it costs one atomic instruction, where a mutex takes two.
class SpinLock {
 public:
  void lock() {
    while (is_locked_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }

  void unlock() { is_locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_locked_ = false;
};

}  // namespace tenure
