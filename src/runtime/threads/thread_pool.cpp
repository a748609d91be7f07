#include "runtime/threads/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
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

/// Keeps what one thread writes out of the cache lines that others read. Processors fetch lines in pairs.
constexpr std::size_t separation_bytes = 128;

void pause_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

using Deadline = std::chrono::steady_clock::time_point;

/// Waking a thread takes as long as several short kernels, so it spins through the Python between two evaluations.
Deadline end_of_spinning() { return std::chrono::steady_clock::now() + std::chrono::milliseconds(1); }

/// Waits until the word has another value: it spins until the deadline, and then sleeps.
void wait_for_change(const std::atomic<int>& word, int old, Deadline deadline) {
  // Some microseconds. After each such round, it gives way to any thread that wants the core.
  constexpr int spins = 256;
  do {
    for (int spin = 0; spin < spins; ++spin) {
      if (word.load(std::memory_order_acquire) != old) return;
      pause_processor();
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  word.wait(old);
}

/// A range of a job's tasks. One thread starts on it, and others help once they are done with their own.
struct alignas(separation_bytes) Share {
  std::atomic<std::size_t> next = 0;
  std::size_t end = 0;
};

/// A place for one call of parallel_for at a time.
struct alignas(separation_bytes) Job {
  void work_from(std::size_t first_share) {
    try {
      for (std::size_t turn = 0; turn < share_count; ++turn) {
        Share& share = shares[(first_share + turn) % share_count];
        while (share.next.load(std::memory_order_relaxed) < share.end) {
          const std::size_t index = share.next.fetch_add(1, std::memory_order_relaxed);
          if (index >= share.end) break;
          poll();
          (*task)(index);
        }
      }
    } catch (...) {
      if (!has_error.exchange(true)) error = std::current_exception();
      for (std::size_t share = 0; share < share_count; ++share) shares[share].next = shares[share].end;
    }
  }

  /// Workers may join only while it is open, and read the other members only once they have joined.
  std::atomic<bool> is_open = false;
  /// The threads that may join, the caller's included.
  std::atomic<std::size_t> thread_limit = 0;
  const std::function<void(std::size_t)>* task = nullptr;
  std::size_t share_count = 0;
  std::vector<Share> shares;
  std::atomic<bool> has_error = false;
  std::exception_ptr error = nullptr;
  alignas(separation_bytes) std::atomic<bool> is_taken = false;
};

/// The caller works on its own job and waits only for workers that have joined it, so a job ends even if every worker
/// is asleep, or busy with another thread's job. There is no lock, which 16 threads would queue at for longer than a
/// short kernel runs.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t threads) : workers_(threads), jobs_(std::min(2 * threads, max_jobs)) {
    for (Job& job : jobs_) job.shares = std::vector<Share>(threads);
    try {
      for (std::size_t thread = 1; thread < threads; ++thread) std::thread([=, this] { serve(thread); }).detach();
    } catch (const std::system_error&) {
      // At the process's limit of threads: fewer workers give the same results.
    }
  }

  /// Returns false, and does nothing, if very many threads have jobs running.
  bool try_to_run(std::size_t count, const std::function<void(std::size_t)>& task, TaskOrder order) {
    const auto found = std::ranges::find_if(jobs_, [](Job& job) { return !job.is_taken.exchange(true); });
    if (found == jobs_.end()) return false;
    Job& job = *found;
    const auto number = static_cast<int>(found - jobs_.begin());
    for (int used = used_jobs_; used <= number && !used_jobs_.compare_exchange_weak(used, number + 1);) {
    }

    const std::size_t shares = order == TaskOrder::Ascending ? 1 : std::min(count, workers_.size());
    const std::size_t threads = order == TaskOrder::Ascending || number > 0 ? workers_.size() : shares;
    job.task = &task;
    job.share_count = shares;
    job.thread_limit.store(threads, std::memory_order_relaxed);
    for (std::size_t share = 0; share < shares; ++share) {
      job.shares[share].next.store(share * count / shares, std::memory_order_relaxed);
      job.shares[share].end = (share + 1) * count / shares;
    }
    job.is_open.store(true, std::memory_order_release);
    ++openings_;
    openings_.notify_all();

    job.work_from(0);
    job.is_open = false;
    for (std::size_t thread = 1; thread < workers_.size(); ++thread) {
      while (workers_[thread].job == number) wait_for_change(workers_[thread].job, number, end_of_spinning());
    }
    const std::exception_ptr error = job.has_error ? std::exchange(job.error, nullptr) : nullptr;
    if (error) job.has_error = false;
    job.is_taken.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  static constexpr std::size_t max_jobs = 64;
  static constexpr int no_job = -1;

  struct alignas(separation_bytes) Worker {
    /// The job that it has joined, or is about to. It says so before it looks whether that is still open.
    std::atomic<int> job = no_job;
  };

  [[noreturn]] void serve(std::size_t thread) {
    const HelperThread helper;
    std::atomic<int>& joined = workers_[thread].job;
    for (Deadline deadline = end_of_spinning();;) {
      const int openings = openings_;
      for (int number = 0; number < used_jobs_; ++number) {
        Job& job = jobs_[static_cast<std::size_t>(number)];
        if (!job.is_open || thread >= job.thread_limit.load(std::memory_order_relaxed)) continue;
        joined = number;
        if (job.is_open) job.work_from(thread);
        joined = no_job;
        joined.notify_all();
        deadline = end_of_spinning();
      }
      wait_for_change(openings_, openings, deadline);
    }
  }

  /// By thread. The first stands for the caller, and is not used.
  std::vector<Worker> workers_;
  std::vector<Job> jobs_;
  alignas(separation_bytes) std::atomic<int> openings_ = 0;
  /// No job after so many has ever been taken.
  std::atomic<int> used_jobs_ = 0;
};

/// Never destroyed: the workers sleep in it until the process ends. A forked child has none of them, and starts its
/// own.
ThreadPool& pool_of_this_process() {
  static std::mutex mutex;
  static ThreadPool* pool = nullptr;
  static int depth = 0;
  const std::lock_guard lock(mutex);
  if (pool == nullptr || depth != fork_depth()) pool = new ThreadPool(thread_count());
  depth = fork_depth();
  return *pool;
}

}  // namespace

std::size_t thread_count() {
  static const std::size_t count = std::min(configured_thread_count(), 1 + threads_within_address_space());
  return count;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task, TaskOrder order) {
  if (count > 1 && thread_count() > 1 && pool_of_this_process().try_to_run(count, task, order)) return;
  for (std::size_t index = 0; index < count; ++index) {
    poll();
    task(index);
  }
}

}  // namespace tenure::runtime
