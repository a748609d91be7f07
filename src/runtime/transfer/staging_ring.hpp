#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "runtime/memory/buffer.hpp"
#include "runtime/transfer/byte_stream.hpp"
#include "runtime/transfer/upload_plan.hpp"

namespace tenure::runtime {

/// Moves bytes between the host and a device through a few blocks of pinned memory. Pinning is slow, so the blocks are
/// small, made at their first use and kept. Every call returns when the bytes have arrived. Thread-safe.
class StagingRing {
 public:
  explicit StagingRing(Stream& stream)
      : stream_(stream), slot_bytes_(stream.backend().properties().staging_piece_bytes) {}
  StagingRing(const StagingRing&) = delete;
  StagingRing& operator=(const StagingRing&) = delete;
  ~StagingRing();

  /// Each worker thread reads into one of its two blocks while the stream copies the other.
  void upload(std::span<const Upload> uploads);
  void upload(const BufferRange& destination, const ByteSource& source) {
    upload(std::array{Upload{destination, &source}});
  }
  /// Each worker thread empties one of its two blocks while the stream fills the other.
  void download(std::byte* destination, const BufferRange& source);
  /// The same with one thread, so that the sink gets the bytes in order.
  void download(ByteSink& sink, const BufferRange& source);

 private:
  struct Slot {
    Address address = 0;
    Point busy_until = {};
  };

  /// Takes the bytes of the piece that starts at an offset.
  using Take = std::function<void(std::size_t offset_bytes, std::span<const std::byte> bytes)>;

  void download(const BufferRange& source, bool is_in_order, const Take& take);
  /// Needs the mutex.
  std::size_t useful_workers(std::size_t size_bytes) const;
  void reserve(std::size_t slot_count);

  Stream& stream_;
  const std::size_t slot_bytes_;
  std::timed_mutex mutex_;
  std::vector<Slot> slots_;
  /// The allocations that the slots lie in, with their sizes in bytes.
  std::vector<std::pair<Address, std::size_t>> allocations_;
};

}  // namespace tenure::runtime
