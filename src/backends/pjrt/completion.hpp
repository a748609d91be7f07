#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "backends/pjrt/plugin.hpp"

// Takes a PJRT event, and returns an object that can be polled, waited for, and asked for the work's error.

namespace tenure::pjrt {

/// Tracks the completion of some of a plugin's work. Thread-safe.
class Completion {
 public:
  /// Takes ownership of the event.
  static std::shared_ptr<const Completion> of(const Plugin& plugin, abi::Event* event);

  bool is_done() const { return is_done_; }
  /// The wait can be interrupted.
  void wait() const;

  // These three may be called only once the work is done. The time is from the host's clock.
  double end_seconds() const { return end_seconds_; }
  void raise_failure() const;
  /// Whether it failed, and `raise_failure` was never called.
  bool has_unreported_failure() const { return failure_ && !was_raised_; }

 private:
  const Plugin* plugin_ = nullptr;
  std::optional<Failure> failure_;
  double end_seconds_ = 0;
  std::atomic<bool> is_done_ = false;
  mutable std::atomic<bool> was_raised_ = false;
  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
};

using CompletionPtr = std::shared_ptr<const Completion>;

/// Waits for the event and ignores interrupts, as is needed for work that uses the caller's memory.
std::optional<Failure> finish(const Plugin& plugin, abi::Event* event);

}  // namespace tenure::pjrt
