#pragma once

#include <functional>
#include <memory>
#include <mutex>

// Tenure's side of `WaitHooks`. An interpreter's lock is released inside a scope at the first sign of a long wait, and
// taken again only when the thread holds none of Tenure's locks.

namespace tenure::runtime {

/// Encloses all work that may wait, and every lock. Scopes nest, and only the outermost counts.
class WaitScope {
 public:
  WaitScope() noexcept;
  WaitScope(const WaitScope&) = delete;
  WaitScope& operator=(const WaitScope&) = delete;
  ~WaitScope();
};

/// Within a scope: what follows may take long.
void may_block() noexcept;
/// After `may_block`: lets the interpreter interrupt this thread, by an exception. It is cheap enough for inner loops.
void poll();
/// The same however recent the last one was: before a step that cannot be undone.
void poll_now();
/// Whether `poll` can do anything now.
bool is_interruptible();
/// Asks `is_done` until it holds, and polls meanwhile.
void wait_until(const std::function<bool()>& is_done);

/// While one lives, `poll` does nothing on this thread.
class Uninterruptible {
 public:
  Uninterruptible() noexcept;
  Uninterruptible(const Uninterruptible&) = delete;
  Uninterruptible& operator=(const Uninterruptible&) = delete;
  ~Uninterruptible();
};

/// Holds a mutex that others may hold for long. Waiting for it can be interrupted.
class InterruptibleLock {
 public:
  explicit InterruptibleLock(std::timed_mutex& mutex);
  InterruptibleLock(const InterruptibleLock&) = delete;
  InterruptibleLock& operator=(const InterruptibleLock&) = delete;
  ~InterruptibleLock();

  /// Whether this thread holds the mutex in this way.
  static bool is_held(const std::timed_mutex& mutex);

 private:
  WaitScope scope_;
  std::unique_lock<std::timed_mutex> lock_;
  const InterruptibleLock* outer_ = nullptr;
};

/// Within a scope: drops the pointer when the outermost scope has ended. Another library's deleter may call Tenure.
void release_after_scope(std::shared_ptr<const void> owner);

/// Whether this thread is within a scope.
bool is_in_scope();
/// Calls `wait`, with the interpreter's lock released. The thread is within no scope.
void without_interpreter_lock(const std::function<void()>& wait);
bool has_wait_hooks();

}  // namespace tenure::runtime
