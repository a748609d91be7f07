#include "runtime/threads/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "runtime/streams/worker.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/detail/waiting.hpp"

namespace tenure::runtime {
namespace {

/// The count of the threads inside Tenure, and two flags for the gate's state:
///   open      anyone enters
///   closing   a fork waits for those inside to leave; only their helpers enter
///   closed    all have left, and nobody enters until the fork is over
std::atomic<std::uint32_t> gate = 0;
constexpr std::uint32_t gate_closing = 1U << 30;
constexpr std::uint32_t gate_closed = 1U << 31;
constexpr std::uint32_t gate_flags = gate_closing | gate_closed;
/// A thread that waits at the closed gate may hold a lock that the fork still needs, so its wait has a timeout.
constexpr std::chrono::seconds closed_gate_timeout(10);
/// The fork's wait has one too, since a thread inside may be waiting for the child. After a timeout the child cannot
/// use Tenure.
constexpr std::chrono::seconds fork_timeout(60);

constinit thread_local int helper_depth = 0;
constinit thread_local bool holds_gate = false;
/// Whether the gate was closed by the handler of `fork` itself, and not by an interpreter before that.
constinit thread_local bool handler_holds_gate = false;

// Written only in a child, while it has one thread.
int forks = 0;
bool was_forked_in_use = false;

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }
std::uint32_t threads_inside_gate() { return gate & ~gate_flags; }
std::uint32_t flags_that_bar_this_thread() { return holds_gate ? 0 : helper_depth > 0 ? gate_closed : gate_flags; }

/// Returns false on a timeout.
bool wait_at_gate() {
  auto closed_since = std::chrono::steady_clock::now();
  for (; (gate & flags_that_bar_this_thread()) != 0; nap()) {
    const auto now = std::chrono::steady_clock::now();
    if ((gate & gate_closed) == 0) closed_since = now;
    if (now - closed_since > closed_gate_timeout) return false;
  }
  return true;
}

void close_gate() {
  while ((gate.fetch_or(gate_closing) & gate_closing) != 0) nap();
  holds_gate = true;
  const auto deadline = std::chrono::steady_clock::now() + fork_timeout;
  for (; std::chrono::steady_clock::now() < deadline; nap()) {
    // Once the other threads have left, no new copies start. Those in flight still enter and leave, so wait for them
    // too.
    std::uint32_t empty = gate_closing;
    if (gate == empty && Worker::for_copies().is_idle() && gate.compare_exchange_strong(empty, gate_flags)) return;
  }
}

/// Only an interpreter sets wait hooks. It calls `begin_fork` earlier, while it can still release its own lock, which
/// other threads may need in order to leave.
void before_fork() {
  handler_holds_gate = !holds_gate && !has_wait_hooks();
  if (handler_holds_gate) begin_fork();
}

void after_fork() {
  if (std::exchange(handler_holds_gate, false)) end_fork();
}

void after_fork_in_child() {
  const std::uint32_t own = is_in_scope() ? 1 : 0;
  ++forks;
  was_forked_in_use = was_forked_in_use || threads_inside_gate() > own;
  gate = own;
  holds_gate = handler_holds_gate = false;
}

[[maybe_unused]] const int registration = pthread_atfork(before_fork, after_fork, after_fork_in_child);

constexpr std::string_view remedy = "start processes with 'spawn' or 'forkserver'";

}  // namespace

int fork_depth() { return forks; }

void enter_fork_gate() {
  bool may_wait = true;
  for (std::uint32_t seen = gate;;) {
    if (may_wait && (seen & flags_that_bar_this_thread()) != 0) {
      without_interpreter_lock([&] { may_wait = wait_at_gate(); });
      seen = gate;
    } else if (gate.compare_exchange_weak(seen, seen + 1)) {
      return;
    }
  }
}

void leave_fork_gate() { --gate; }

HelperThread::HelperThread() { ++helper_depth; }
HelperThread::~HelperThread() { --helper_depth; }

void check_not_forked_in_use() {
  if (was_forked_in_use)
    fail<DeviceError>("this process was forked while another thread was in a long call of Tenure; {}", remedy);
}

bool ForkWatch::is_lost() const { return was_forked_in_use || (!survives_fork_ && depth_ != forks); }

void ForkWatch::check() const {
  check_not_forked_in_use();
  if (is_lost()) fail<DeviceError>("{} cannot be used in a process forked after it started; {}", device_name_, remedy);
}

}  // namespace tenure::runtime

void tenure::begin_fork() {
  // Skip this inside Tenure, as in a signal handler: it could deadlock with a thread that waits for this one.
  if (!runtime::is_in_scope() && !runtime::was_forked_in_use) runtime::without_interpreter_lock(runtime::close_gate);
}

void tenure::end_fork() {
  if (std::exchange(runtime::holds_gate, false)) runtime::gate &= ~runtime::gate_flags;
}
