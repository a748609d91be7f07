#include "runtime/threads/exit_gate.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/threads/fork.hpp"
#include "tenure/detail/waiting.hpp"

namespace tenure::runtime {
namespace {

std::atomic<bool> is_closed = false;
std::atomic<int> threads_inside = 0;
/// The nesting depth of DriverCalls. The exiting thread raises its own permanently, so that the gate never blocks it.
constinit thread_local int depth = 0;
/// A forked child has none of those threads.
const int fork_handler = ::pthread_atfork(nullptr, nullptr, [] { threads_inside = 0; });

struct Waiters {
  std::mutex mutex;
  std::vector<IdleAtExit*> all;
  ForkWatch fork_watch{"the exit", false};
};

Waiters& waiters() {
  static Waiters& instance = *new Waiters();
  return instance;
}

}  // namespace

DriverCall::DriverCall() noexcept {
  if (depth++ > 0) return;
  ++threads_inside;
  if (!is_closed) return;
  --threads_inside;
  while (true) ::pause();
}

DriverCall::~DriverCall() {
  if (--depth == 0) --threads_inside;
}

DelegatedDriverCall::DelegatedDriverCall(const DriverCall& /*waiting*/) noexcept { ++depth; }
DelegatedDriverCall::~DelegatedDriverCall() { --depth; }

IdleAtExit::IdleAtExit(std::function<void()> wait_idle) : wait_idle_(std::move(wait_idle)) {
  const std::lock_guard lock(waiters().mutex);
  // Register again each time, so that it runs before the exit handlers of every driver started so far.
  std::atexit(close_gate);
  waiters().all.push_back(this);
}

IdleAtExit::~IdleAtExit() {
  const std::lock_guard lock(waiters().mutex);
  std::erase(waiters().all, this);
}

void IdleAtExit::close_gate() {
  if (is_closed || waiters().fork_watch.is_lost()) return;
  // Their jobs may need the driver.
  drain_workers_at_exit();
  ++depth;
  is_closed = true;
  while (threads_inside > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const std::lock_guard lock(waiters().mutex);
  for (const IdleAtExit* waiter : waiters().all) waiter->wait_idle_();
}

}  // namespace tenure::runtime

void tenure::stop_other_threads() { runtime::IdleAtExit::close_gate(); }
