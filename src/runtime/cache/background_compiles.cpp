#include "runtime/cache/background_compiles.hpp"

#include <utility>

#include "runtime/streams/worker.hpp"
#include "runtime/threads/exit_gate.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {
namespace {

/// For the main thread, the wait comes before the compiler's static objects are destroyed.
struct OwnCompiles {
  // NOLINTNEXTLINE(bugprone-exception-escape): `join` throws only in a forked child, or at an interrupt.
  ~OwnCompiles() {
    const Uninterruptible whole;
    if (latest && depth == fork_depth()) latest->join();
  }

  TaskPtr latest;
  int depth = 0;
};

}  // namespace

void compile_in_background(std::function<void()> compile) {
  if (is_exiting()) return;
  const auto in_scope = [compile = std::move(compile)] {
    const WaitScope scope;
    compile();
  };
  thread_local OwnCompiles own;
  own.latest = Worker::for_compiles().submit([] { return true; }, in_scope);
  own.depth = fork_depth();
}

}  // namespace tenure::runtime
