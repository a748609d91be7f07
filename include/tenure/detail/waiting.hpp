#pragma once

#pragma GCC visibility push(default)
namespace tenure {

/// How an interpreter that embeds Tenure stays responsive. The hooks run on the thread that called Tenure.
struct WaitHooks {
  /// Called before the thread may block or compute for long, and before it takes any lock that is held for long: the
  /// place to release the interpreter's own lock. The result is passed to the other two. These pairs do not nest.
  void* (*begin)() = nullptr;
  void (*end)(void* state) = nullptr;
  /// Called between those about 20 times a second. What it throws ends the wait and reaches the caller; the tensors
  /// keep their values, and can be evaluated again. If it evaluates a tensor itself, that is an Error.
  void (*poll)(void* state) = nullptr;
};

/// Call this once, before any thread uses Tenure.
void set_wait_hooks(const WaitHooks& hooks);

/// An interpreter that has set hooks calls these before a fork, and after it in the parent. The first waits until the
/// other threads have left Tenure, and they stay out until the second. Without hooks, `fork` does both by itself.
void begin_fork();
void end_fork();

/// For an interpreter that is about to exit without joining its threads: waits until no other thread is inside a driver
/// or a compiler, whose static objects the exit destroys. A thread that tries to enter one later blocks forever.
void stop_other_threads();

}  // namespace tenure
#pragma GCC visibility pop
