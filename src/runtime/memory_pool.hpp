#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "runtime/backend.hpp"
#include "runtime/fork.hpp"

namespace tenure::runtime {

class MemoryPool;

/// Device memory, which goes back to its pool when the last owner lets go.
class Buffer {
 public:
  Buffer(MemoryPool& pool, Address address, std::size_t size_bytes, std::size_t capacity_bytes)
      : pool_(pool), address_(address), size_bytes_(size_bytes), capacity_bytes_(capacity_bytes) {}
  /// Another library's memory, which is valid for as long as `owner` lives.
  Buffer(MemoryPool& pool, Address address, std::size_t size_bytes, std::shared_ptr<const void> owner)
      : pool_(pool), address_(address), size_bytes_(size_bytes), is_foreign_(true), owner_(std::move(owner)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  Address address() const { return address_; }
  std::size_t size_bytes() const { return size_bytes_; }
  /// Tenure never writes such memory.
  bool is_foreign() const { return is_foreign_; }

 private:
  friend class MemoryPool;

  MemoryPool& pool_;
  Address address_;
  std::size_t size_bytes_;
  std::size_t capacity_bytes_ = 0;
  bool is_foreign_ = false;
  std::shared_ptr<const void> owner_;
};

struct MemoryUse {
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;
  std::size_t pooled_bytes = 0;
};

/// Hands out the memory that one queue works on. A freed block can be reused at once, even while queued work still
/// reads it, because whatever writes it next is queued later. Thread-safe.
class MemoryPool {
 public:
  MemoryPool(Backend& backend, Queue& queue, std::string device_name);
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  /// Throws MemoryError.
  std::shared_ptr<const Buffer> allocate(std::size_t size_bytes);

  MemoryUse use() const;
  void reset_peak();

 private:
  friend class Buffer;

  void take_back(Buffer& buffer) noexcept;
  void finish_queue() noexcept;
  Address allocate_block(std::size_t capacity_bytes);
  void shrink_to(std::size_t pooled_bytes) noexcept;

  Backend& backend_;
  Queue& queue_;
  std::string device_name_;
  ForkWatch fork_watch_;
  mutable std::mutex mutex_;
  /// By capacity in bytes.
  std::multimap<std::size_t, Address> free_blocks_;
  MemoryUse use_;
  /// The peak, whatever `reset_peak` does.
  std::size_t high_water_bytes_ = 0;
};

}  // namespace tenure::runtime
