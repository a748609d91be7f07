#pragma once

#include <mutex>
#include <vector>

#include "backends/pjrt/completion.hpp"
#include "runtime/backend.hpp"

// The runtime's queue for a PJRT device: takes the completions of started work, and returns markers for them.

namespace tenure::pjrt {

/// A plugin orders work by its buffer dependencies, so this queue only tracks the work that was started on it. A
/// failure affects only that work's results: a marker reports it once, and the device stays usable.
class Queue final : public runtime::Queue {
 public:
  void note(CompletionPtr work);
  /// Waits for all noted work, and ignores its failures.
  void drain();

  std::shared_ptr<const runtime::Marker> mark(runtime::Timing timing) override;
  void wait_for(const runtime::Marker& marker) override;

  void launch(const runtime::LoadedKernel& kernel, std::int64_t group_count,
              std::span<const std::uint64_t> arguments) override;
  void upload(runtime::Address destination, std::span<const std::byte> source) override;
  void download(std::span<std::byte> destination, runtime::Address source) override;

 private:
  std::vector<CompletionPtr> open_work();
  /// The caller must hold the mutex.
  void forget_ended();

  std::mutex mutex_;
  std::vector<CompletionPtr> work_;
};

}  // namespace tenure::pjrt
