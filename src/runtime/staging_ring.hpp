#pragma once

#include <mutex>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/byte_stream.hpp"

namespace tenure::runtime {

/// Moves bytes between the host and a device through a few blocks of staging memory. Pinning is slow, so the blocks
/// are small, made at their first use and kept. Both calls return when the bytes have arrived. Thread-safe.
class StagingRing {
 public:
  StagingRing(Backend& backend, Queue& queue) : backend_(backend), queue_(queue) {}
  StagingRing(const StagingRing&) = delete;
  StagingRing& operator=(const StagingRing&) = delete;
  ~StagingRing();

  /// Each worker thread reads into one of its two blocks while the queue copies the other.
  void upload(Address destination, const ByteSource& source, std::size_t size_bytes);
  /// The sink takes one block while the queue fills the next.
  void download(ByteSink& sink, Address source, std::size_t size_bytes);

 private:
  struct Block {
    Address address = 0;
    /// The queue may be using the block until this mark.
    Queue::Mark busy_until = 0;
  };

  void reserve(std::size_t block_count);
  std::span<std::byte> when_idle(const Block& block, std::size_t size_bytes);

  Backend& backend_;
  Queue& queue_;
  std::timed_mutex mutex_;
  std::vector<Block> blocks_;
  /// The allocations that the blocks lie in, with their sizes in bytes.
  std::vector<std::pair<Address, std::size_t>> allocations_;
};

}  // namespace tenure::runtime
