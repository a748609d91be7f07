#include "runtime/streams/worker.hpp"

#include <cstdlib>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "runtime/threads/exit_gate.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {
namespace {

std::atomic<bool> has_drained = false;

}  // namespace

void Task::join() const {
  if (is_done_) return;
  fork_watch_.check();
  const WaitScope scope;
  may_block();
  while (!is_done_) {
    poll();
    std::unique_lock lock(mutex_);
    ended_.wait_for(lock, std::chrono::milliseconds(50), [&] { return is_done(); });
  }
}

void Task::wait() const {
  join();
  if (error_) std::rethrow_exception(error_);
}

void Task::end(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  error_ = std::move(error);
  end_seconds_ = clock_seconds();
  is_done_ = true;
  ended_.notify_all();
}

/// Never destroyed: its thread sleeps in it until the process ends. A forked child has no such thread, and starts anew.
template <Worker::Purpose Served>
Worker& Worker::of_this_process() {
  static std::mutex mutex;
  static Worker* worker = nullptr;
  check_not_forked_in_use();
  const WaitScope scope;
  const std::lock_guard lock(mutex);
  if (worker == nullptr || worker->fork_depth_ != fork_depth()) worker = new Worker(Served);
  return *worker;
}

Worker& Worker::for_copies() { return of_this_process<Purpose::Copies>(); }
Worker& Worker::for_callbacks() { return of_this_process<Purpose::Callbacks>(); }
Worker& Worker::for_compiles() { return of_this_process<Purpose::Compiles>(); }

bool is_exiting() { return has_drained; }

void drain_workers_at_exit() {
  if (has_drained.exchange(true)) return;
  try {
    Worker::for_callbacks().drain();
    Worker::for_copies().drain();
    Worker::for_compiles().drain();
  } catch (const Error&) {
    // A forked child that cannot use Tenure has no jobs.
  }
}

TaskPtr Worker::submit(std::function<bool()> is_ready, std::function<void()> run) {
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  if (thread_ == std::thread::id()) {
    std::thread thread([this] { serve(); });
    thread_ = thread.get_id();
    thread.detach();
    // Registered after the driver's own exit handler, so that it runs before that one.
    std::atexit(drain_workers_at_exit);
  }
  jobs_.push_back({std::move(is_ready), std::move(run), std::make_shared<Task>()});
  submitted_.notify_one();
  return jobs_.back().task;
}

bool Worker::drain(std::size_t left) {
  const WaitScope scope;
  std::vector<TaskPtr> oldest;
  {
    const std::lock_guard lock(mutex_);
    if (thread_ == std::this_thread::get_id()) return false;
    for (auto job = jobs_.begin(); oldest.size() + left < jobs_.size(); ++job) oldest.push_back(job->task);
  }
  for (const TaskPtr& task : oldest) task->join();
  return !oldest.empty();
}

bool Worker::is_idle() {
  const std::lock_guard lock(mutex_);
  return jobs_.empty();
}

bool Worker::try_job(Job& job) {
  std::exception_ptr error;
  try {
    if (!job.is_ready()) return false;
    job.run();
  } catch (...) {
    error = std::current_exception();
  }
  job.is_ready = nullptr;
  job.run = nullptr;
  job.task->end(std::move(error));
  return true;
}

void Worker::serve() {
  std::optional<HelperThread> helper;
  // Only the copy worker is a helper thread. A callback is user code, and waits at the fork gate like any other.
  if (purpose_ == Purpose::Copies) helper.emplace();
  std::unique_lock lock(mutex_);
  for (;;) {
    submitted_.wait(lock, [&] { return !jobs_.empty(); });
    for (auto job = jobs_.begin(); job != jobs_.end();) {
      lock.unlock();
      const bool has_ended = try_job(*job);
      lock.lock();
      if (has_ended) jobs_.erase(job);
      // The oldest job that is ready goes first.
      job = has_ended ? jobs_.begin() : std::next(job);
    }
    if (!jobs_.empty()) submitted_.wait_for(lock, std::chrono::microseconds(100));
  }
}

}  // namespace tenure::runtime
