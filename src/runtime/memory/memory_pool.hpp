#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/recycling.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/memory/cgroup_guard.hpp"
#include "runtime/threads/fork.hpp"
#include "tenure/error.hpp"

// The caching allocator: takes a size, and returns a buffer, reusing a freed block if one fits.

namespace tenure::runtime {

struct MemoryUse {
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;
  std::size_t pooled_bytes = 0;
};

/// An allocation was refused by the user's memory limit, not by the device.
class OverLimit final : public MemoryError {
 public:
  using MemoryError::MemoryError;
};

/// Hands out the memory of one space of a device. A freed block can be reused at once, even while queued work still
/// reads it, because it keeps its uses and whatever writes it next is ordered after them. Thread-safe.
class MemoryPool {
 public:
  MemoryPool(Backend& backend, MemorySpace space, const std::string& device_name);
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  MemorySpace space() const { return space_; }
  bool is_of_host_device() const { return is_of_host_device_; }

  /// Prefers a free block that the stream `writer` (or the host, if that is null) can use without waiting. Throws
  /// MemoryError.
  std::shared_ptr<Buffer> allocate(std::size_t size_bytes, const Stream* writer = nullptr);

  /// Caps the total size of all blocks, including free ones. Blocks in use are kept even if they exceed the cap.
  void set_limit(std::optional<std::uint64_t> limit_bytes);
  bool has_limit() const;
  /// By how much the blocks in use, with one more of this size, would pass the limit.
  std::size_t excess_bytes(std::size_t size_bytes) const;
  void release_free_blocks();
  /// How much more device memory could be allocated, given the limit and what other processes hold.
  std::uint64_t available_bytes() const;
  /// The same without what other processes hold. It takes no lock, and does not ask the device.
  std::uint64_t unused_bytes() const { return unused_bytes_.load(std::memory_order_relaxed); }
  MemoryUse use() const;
  void reset_peak();

 private:
  friend class Buffer;
  /// By capacity in bytes.
  using FreeBlocks =
      std::multimap<std::size_t, Block, std::less<>, RecyclingAllocator<std::pair<const std::size_t, Block>>>;

  using Lock = std::unique_lock<std::mutex>;

  void take_back(Buffer& buffer) noexcept;
  /// These need the mutex held. Those with a `Lock` parameter release it while they wait for the device.
  Block find_block(Lock& lock, std::size_t size_bytes, const Stream* writer);
  /// The free memory that stays in the pool when a new block is allocated.
  std::size_t kept_bytes() const;
  /// Whether to use a free block that is too large, where a new one would make the pool release others. Releasing waits
  /// for the device, which a loop over ever smaller tensors would otherwise do at most of its steps.
  bool is_better_than_replacing(std::size_t block_bytes, std::size_t capacity_bytes) const;
  Block take(FreeBlocks::iterator free_block);
  Address try_allocate(std::size_t capacity_bytes);
  Block make_room_for(Lock& lock, std::size_t capacity_bytes, std::size_t size_bytes);
  [[noreturn]] void refuse(std::size_t capacity_bytes, std::size_t size_bytes) const;
  void shrink_to(Lock& lock, std::size_t pooled_bytes) noexcept;
  std::uint64_t cap_bytes() const;
  std::size_t room_bytes() const;

  Backend& backend_;
  const MemorySpace space_;
  const bool is_of_host_device_;
  /// Whether the device allocates by itself, so that the pool only keeps count.
  const bool only_counts_;
  const std::string device_name_;
  const std::uint64_t memory_bytes_;
  const ForkWatch fork_watch_;
  mutable std::mutex mutex_;
  std::optional<std::uint64_t> limit_bytes_;
  /// For host memory under a cgroup's limit.
  std::optional<CgroupGuard> cgroup_guard_;
  FreeBlocks free_blocks_;
  MemoryUse use_;
  /// The capacity of the blocks in use.
  std::size_t held_bytes_ = 0;
  /// A copy of `room_bytes`.
  std::atomic<std::uint64_t> unused_bytes_ = memory_bytes_;
  /// The peak of live bytes over the pool's whole life; `reset_peak` does not lower it.
  std::size_t high_water_bytes_ = 0;
};

}  // namespace tenure::runtime
