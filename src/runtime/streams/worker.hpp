#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "runtime/threads/fork.hpp"

// Background threads for host-side copies, users' callbacks and compiles. Submitting a job returns a Task to wait for.

namespace tenure::runtime {

/// The outcome of something that a Worker does. Thread-safe.
class Task {
 public:
  /// Whether it has ended, well or not.
  bool is_done() const { return is_done_; }
  bool has_failed() const { return is_done_ && error_; }
  /// Returns when it has ended.
  void join() const;
  /// The same, and then throws its error.
  void wait() const;
  /// When it ended, on the host's clock.
  double end_seconds() const { return end_seconds_; }

 private:
  friend class Worker;

  void end(std::exception_ptr error);

  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
  std::atomic<bool> is_done_ = false;
  std::exception_ptr error_;
  double end_seconds_ = 0;
  ForkWatch fork_watch_{"a tensor that was still being copied", false};
};

using TaskPtr = std::shared_ptr<const Task>;

/// A background thread that runs each job once it is ready, so that a job which waits for a device does not block the
/// others. The process waits for the jobs when it exits. Thread-safe.
class Worker {
 public:
  /// The worker for copies that need the host's help. Its jobs must not take an evaluation lock, whose holder may be
  /// waiting for them.
  static Worker& for_copies();
  /// For users' callbacks.
  static Worker& for_callbacks();
  /// For compiles that nothing waits for.
  static Worker& for_compiles();

  /// `is_ready` is polled until it returns true or throws. Both functions are destroyed before the task ends.
  TaskPtr submit(std::function<bool()> is_ready, std::function<void()> run);
  /// Waits until at most `left` of the current jobs are unfinished. Returns whether there were more than that.
  bool drain(std::size_t left = 0);
  /// Whether every job has ended.
  bool is_idle();

 private:
  struct Job {
    std::function<bool()> is_ready;
    std::function<void()> run;
    std::shared_ptr<Task> task;
  };

  enum class Purpose : std::uint8_t { Copies, Callbacks, Compiles };

  explicit Worker(Purpose purpose) : purpose_(purpose) {}

  template <Purpose Served>
  static Worker& of_this_process();
  [[noreturn]] void serve();
  static bool try_job(Job& job);

  const Purpose purpose_;
  std::mutex mutex_;
  std::condition_variable submitted_;
  /// Only the worker's thread removes any.
  std::list<Job> jobs_;
  std::thread::id thread_;
  int fork_depth_ = fork_depth();
};

}  // namespace tenure::runtime
