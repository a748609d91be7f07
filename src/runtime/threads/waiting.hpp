#pragma once

#include <functional>
#include <memory>
#include <mutex>

// Cooperation with an embedding interpreter, through `WaitHooks`. Inside a WaitScope, the interpreter's lock (Python's
// GIL) is released at the first `may_block`. It is taken again when the outermost scope ends, where the thread holds
// none of Tenure's locks.

namespace tenure::runtime {

/// Must enclose all work that may wait, and every use of a lock. Scopes nest, and only the outermost has an effect.
class WaitScope {
 public:
  WaitScope() noexcept;
  WaitScope(const WaitScope&) = delete;
  WaitScope& operator=(const WaitScope&) = delete;
  ~WaitScope();
};

/// Inside a WaitScope: announces that what follows may take long, which releases the interpreter's lock.
void may_block() noexcept;
/// After `may_block`: lets the interpreter interrupt this thread, by an exception. It is cheap enough for inner loops.
void poll();
/// Like `poll`, but without its rate limit. Call it before a step that cannot be undone.
void poll_now();
/// Whether `poll` can do anything now.
bool is_interruptible();
/// Calls `is_done` until it returns true, and calls `poll` meanwhile.
void wait_until(const std::function<bool()>& is_done);

/// While one lives, `poll` does nothing on this thread.
class Uninterruptible {
 public:
  Uninterruptible() noexcept;
  Uninterruptible(const Uninterruptible&) = delete;
  Uninterruptible& operator=(const Uninterruptible&) = delete;
  ~Uninterruptible();
};

/// Locks a mutex that other threads may hold for a long time. The wait for it can be interrupted.
class InterruptibleLock {
 public:
  explicit InterruptibleLock(std::timed_mutex& mutex);
  InterruptibleLock(const InterruptibleLock&) = delete;
  InterruptibleLock& operator=(const InterruptibleLock&) = delete;
  ~InterruptibleLock();

  /// Whether this thread holds the mutex through an InterruptibleLock.
  static bool is_held(const std::timed_mutex& mutex);

 private:
  WaitScope scope_;
  std::unique_lock<std::timed_mutex> lock_;
  const InterruptibleLock* outer_ = nullptr;
};

/// Inside a WaitScope: keeps `owner` until the outermost scope has ended, because another library's deleter may call
/// Tenure.
void release_after_scope(std::shared_ptr<const void> owner);

/// Whether this thread is within a scope.
bool is_in_scope();
/// Calls `wait` with the interpreter's lock released. The thread must not be inside a WaitScope.
void without_interpreter_lock(const std::function<void()>& wait);
bool has_wait_hooks();

}  // namespace tenure::runtime
