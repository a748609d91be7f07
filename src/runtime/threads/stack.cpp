#include "runtime/threads/stack.hpp"

#include <pthread.h>

#include <cstdint>
#include <exception>
#include <system_error>

#include "base/error.hpp"

namespace tenure::runtime {
namespace {

/// Zero if it is unknown, or if the caller is on another stack than the thread's own, as a coroutine may be.
std::size_t free_stack_bytes() {
  thread_local const auto bounds = [] {
    void* lowest = nullptr;
    std::size_t size_bytes = 0;
    if (pthread_attr_t attributes; ::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
      ::pthread_attr_getstack(&attributes, &lowest, &size_bytes);
      ::pthread_attr_destroy(&attributes);
    }
    return std::pair(reinterpret_cast<std::uintptr_t>(lowest), size_bytes);
  }();
  const std::size_t free_bytes = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - bounds.first;
  return free_bytes <= bounds.second ? free_bytes : 0;
}

}  // namespace

void run_with_stack(std::size_t size_bytes, const std::function<void()>& work) {
  if (size_bytes == 0 || free_stack_bytes() >= size_bytes) return work();
  struct Job {
    const std::function<void()>& work;
    std::exception_ptr error;
  } job{work, nullptr};
  const auto run = [](void* argument) -> void* {
    Job& own = *static_cast<Job*>(argument);
    try {
      own.work();
    } catch (...) {
      own.error = std::current_exception();
    }
    return nullptr;
  };
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  // The thread's local variables come out of its stack.
  ::pthread_attr_setstacksize(&attributes, 2 * size_bytes);
  pthread_t thread{};
  const int failure = ::pthread_create(&thread, &attributes, run, &job);
  ::pthread_attr_destroy(&attributes);
  if (failure != 0) fail<DeviceError>("a thread cannot be started: {}", std::generic_category().message(failure));
  ::pthread_join(thread, nullptr);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace tenure::runtime
