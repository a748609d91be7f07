#include "runtime/threads/waiting.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/source_lines.hpp"
#include "runtime/threads/fork.hpp"
#include "tenure/detail/waiting.hpp"

namespace tenure {
namespace {

WaitHooks installed_hooks;

}  // namespace

void set_wait_hooks(const WaitHooks& hooks) { installed_hooks = hooks; }

namespace runtime {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds poll_interval{50};

struct Release {
  std::shared_ptr<const void> owner;
  std::unique_ptr<Release> next;
};

/// It has no destructor, so that tensors can be freed while a thread ends.
struct ThreadState {
  int scopes = 0;
  int uninterruptible = 0;
  bool has_begun = false;
  bool is_polling = false;
  void* hook_state = nullptr;
  Clock::time_point next_poll;
  const InterruptibleLock* innermost_lock = nullptr;
  /// Owned.
  Release* releases = nullptr;
};

constinit thread_local ThreadState this_thread;

}  // namespace

WaitScope::WaitScope() noexcept {
  if (this_thread.scopes == 0) enter_fork_gate();
  ++this_thread.scopes;
}

WaitScope::~WaitScope() {
  ThreadState& state = this_thread;
  if (--state.scopes > 0) return;
  leave_fork_gate();
  if (std::exchange(state.has_begun, false) && installed_hooks.end != nullptr) installed_hooks.end(state.hook_state);
  std::unique_ptr<Release> release(std::exchange(state.releases, nullptr));
  while (release) release = std::move(release->next);
}

void may_block() noexcept {
  ThreadState& state = this_thread;
  if (state.scopes == 0 || state.has_begun || installed_hooks.begin == nullptr) return;
  // The interpreter can tell its line only while the thread has its lock, and remembers it for what follows.
  current_source_line();
  state.hook_state = installed_hooks.begin();
  state.has_begun = true;
  state.next_poll = Clock::now() + poll_interval;
}

bool is_interruptible() {
  const ThreadState& state = this_thread;
  return state.has_begun && state.uninterruptible == 0 && !state.is_polling && installed_hooks.poll != nullptr;
}

void poll() {
  ThreadState& state = this_thread;
  if (!is_interruptible() || Clock::now() < state.next_poll) return;
  state.is_polling = true;
  try {
    installed_hooks.poll(state.hook_state);
  } catch (...) {
    state.is_polling = false;
    throw;
  }
  state.is_polling = false;
  state.next_poll = Clock::now() + poll_interval;
}

void poll_now() {
  this_thread.next_poll = {};
  poll();
}

void wait_until(const std::function<bool()>& is_done) {
  // Spin first: a sleep lasts at least 50 microseconds, which is only negligible in a long wait.
  const Clock::time_point start_sleeping = Clock::now() + std::chrono::milliseconds(20);
  while (!is_done()) {
    if (Clock::now() < start_sleeping) continue;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    poll();
  }
}

Uninterruptible::Uninterruptible() noexcept { ++this_thread.uninterruptible; }
Uninterruptible::~Uninterruptible() { --this_thread.uninterruptible; }

InterruptibleLock::InterruptibleLock(std::timed_mutex& mutex) : lock_(mutex, std::defer_lock) {
  if (this_thread.is_polling) fail<Error>("a signal handler cannot use tensors while it interrupts Tenure");
  check_not_forked_in_use();
  if (!lock_.try_lock()) {
    may_block();
    // On the system's clock, since not every ThreadSanitizer sees a lock that is taken on the steady one.
    while (!lock_.try_lock_until(std::chrono::system_clock::now() + poll_interval)) poll();
  }
  outer_ = std::exchange(this_thread.innermost_lock, this);
}

InterruptibleLock::~InterruptibleLock() { this_thread.innermost_lock = outer_; }

bool InterruptibleLock::is_held(const std::timed_mutex& mutex) {
  const InterruptibleLock* lock = this_thread.innermost_lock;
  while (lock != nullptr && lock->lock_.mutex() != &mutex) lock = lock->outer_;
  return lock != nullptr;
}

void release_after_scope(std::shared_ptr<const void> owner) {
  this_thread.releases = new Release{std::move(owner), std::unique_ptr<Release>(this_thread.releases)};
}

bool is_in_scope() { return this_thread.scopes > 0; }

void without_interpreter_lock(const std::function<void()>& wait) {
  void* state = has_wait_hooks() ? installed_hooks.begin() : nullptr;
  wait();
  if (has_wait_hooks()) installed_hooks.end(state);
}

bool has_wait_hooks() { return installed_hooks.begin != nullptr; }

}  // namespace runtime
}  // namespace tenure
