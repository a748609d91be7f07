#include "runtime/threads/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "runtime/memory/host_limits.hpp"
#include "runtime/threads/fork.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {
namespace {

std::size_t configured_thread_count() {
  constexpr std::size_t max_threads = 1024;
  const std::optional<std::string> text = environment_variable("TENURE_THREADS");
  if (!text) return std::min(available_cores(), max_threads);
  std::size_t count = 0;
  const char* end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, count);
  if (error != std::errc() || stop != end || count < 1 || count > max_threads) {
    fail<ValueError>("TENURE_THREADS must be a whole number from 1 to {}, not '{}'", max_threads, *text);
  }
  return count;
}

/// Spins briefly, with the lock released, before the caller sleeps: waking a thread takes as long as a short kernel.
template <class Condition>
void spin_until(std::unique_lock<std::mutex>& lock, Condition is_met) {
  constexpr std::chrono::microseconds spin_time(150);
  if (is_met()) return;
  lock.unlock();
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  while (!is_met() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  lock.lock();
}

/// One call of parallel_for.
struct Job {
  std::size_t count;
  const std::function<void(std::size_t)>& task;
  std::atomic<std::size_t> next = 0;
  /// These two change only under the pool's mutex.
  std::atomic<std::size_t> busy_workers = 0;
  std::exception_ptr error = nullptr;
};

/// The caller works on its own job and waits only for workers that have joined it, so a job ends even if every worker
/// is asleep, or busy with another thread's job.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t worker_count) {
    try {
      for (std::size_t i = 0; i < worker_count; ++i) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // At the process's limit of threads: fewer workers give the same results.
    }
  }

  void run(Job& job) {
    std::unique_lock lock(mutex_);
    open_jobs_.push_back(&job);
    has_open_jobs_ = true;
    lock.unlock();
    job_opened_.notify_all();
    lock.lock();
    work_on(job, lock);
    const auto is_left = [&] { return job.busy_workers == 0; };
    spin_until(lock, is_left);
    worker_left_.wait(lock, is_left);
    if (job.error) std::rethrow_exception(job.error);
  }

 private:
  [[noreturn]] void serve() {
    const HelperThread helper;
    std::unique_lock lock(mutex_);
    for (;;) {
      const auto has_work = [&] { return has_open_jobs_.load(); };
      spin_until(lock, has_work);
      job_opened_.wait(lock, has_work);
      Job& job = *open_jobs_.front();
      ++job.busy_workers;
      work_on(job, lock);
      if (--job.busy_workers == 0) worker_left_.notify_all();
    }
  }

  void work_on(Job& job, std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    std::exception_ptr error;
    try {
      for (std::size_t index = job.next++; index < job.count; index = job.next++) {
        poll();
        job.task(index);
      }
    } catch (...) {
      error = std::current_exception();
      job.next = job.count;
    }
    lock.lock();
    if (!job.error) job.error = error;
    std::erase(open_jobs_, &job);
    has_open_jobs_ = !open_jobs_.empty();
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable worker_left_;
  std::vector<Job*> open_jobs_;
  std::atomic<bool> has_open_jobs_ = false;
};

/// Never destroyed: the workers sleep in it until the process ends. A forked child has none of them, and starts its
/// own.
ThreadPool& pool_of_this_process() {
  static std::mutex mutex;
  static ThreadPool* pool = nullptr;
  static int depth = 0;
  const std::lock_guard lock(mutex);
  if (pool == nullptr || depth != fork_depth()) pool = new ThreadPool(thread_count() - 1);
  depth = fork_depth();
  return *pool;
}

}  // namespace

std::size_t thread_count() {
  static const std::size_t count = std::min(configured_thread_count(), 1 + threads_within_address_space());
  return count;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count <= 1 || thread_count() == 1) {
    for (std::size_t index = 0; index < count; ++index) {
      poll();
      task(index);
    }
    return;
  }
  Job job{count, task};
  pool_of_this_process().run(job);
}

}  // namespace tenure::runtime
