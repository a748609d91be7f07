#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "runtime/device_array.hpp"
#include "runtime/streams/stream.hpp"

namespace tenure::runtime {

class MemoryPool;

/// A piece of a pool's memory. Queued work may still use it, even while it is free.
struct Block {
  Address address = 0;
  std::size_t capacity_bytes = 0;
  /// The last use on each stream.
  std::vector<Point> uses = {};
};

/// Memory that goes back to its pool when the last owner lets go. It knows its last write and its last use on each
/// stream, which is all that ordering needs.
class Buffer {
 public:
  Buffer(MemoryPool& pool, Block block, std::size_t size_bytes);
  /// Another library's memory, which is valid for as long as `owner` lives.
  Buffer(MemoryPool& pool, Address address, std::size_t size_bytes, std::shared_ptr<const void> owner);
  /// An aligned part of `slab`, which no work uses. It keeps the slab from the pool, and is otherwise its own buffer.
  Buffer(std::shared_ptr<const Buffer> slab, std::size_t offset_bytes, std::size_t size_bytes);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  Address address() const { return block_.address; }
  std::size_t size_bytes() const { return size_bytes_; }
  /// No other buffer of the process has had it.
  std::uint64_t id() const { return id_; }
  /// Whether it is another library's memory, or a file's.
  bool is_foreign() const { return is_foreign_; }
  /// Null unless it is part of one.
  const Buffer* slab() const { return slab_.get(); }
  MemorySpace space() const;
  /// Whether its Address is a host pointer.
  bool is_on_host() const;
  /// Whether kernels can use it.
  bool is_on_device() const;

  /// Have work that is queued on the stream from now on wait until it may read, or write.
  void order_read(Stream& stream) const;
  void order_write(Stream& stream) const;
  /// After such work was queued.
  void note_read(const Point& point) const;
  void note_write(const Point& point) const;
  Point last_write() const;
  /// The host waits until it may read, or write. They throw if the value could not be made.
  void wait_to_read() const;
  void wait_to_write() const;
  /// Whether those would not wait.
  bool is_readable() const;
  bool is_writable() const;

  /// The copy that is filling it, if the host makes that. Set before a second thread sees the buffer. No work can be
  /// queued on the buffer until it has ended.
  TaskPtr pending_copy;
  /// On a device without addresses, where the buffer only accounts for this. It is set by whatever writes the buffer.
  mutable ArrayPtr array;
  /// What wrote it last, for people. The context's evaluation lock guards it.
  mutable std::shared_ptr<const std::string> producer;
  /// For the Spiller, under the same lock: when a program last used it.
  mutable std::uint64_t last_use = 0;
  /// Whether a user has its address, so that it must stay where it is.
  mutable std::atomic<bool> is_exposed = false;

 private:
  friend class MemoryPool;

  std::vector<Point> uses() const;

  MemoryPool& pool_;
  const std::size_t size_bytes_;
  const std::uint64_t id_;
  const bool is_foreign_ = false;
  std::shared_ptr<const void> owner_;
  const std::shared_ptr<const Buffer> slab_;
  /// Guards the uses and the last write.
  mutable std::mutex mutex_;
  mutable Block block_;
  mutable Point last_write_;
};

using BufferPtr = std::shared_ptr<const Buffer>;

/// Some bytes of a buffer.
struct BufferRange {
  BufferPtr buffer;
  std::size_t offset_bytes = 0;
  std::size_t size_bytes = 0;

  Address address() const { return buffer->address() + offset_bytes; }
  /// Only of a buffer on the host.
  std::span<std::byte> bytes() const { return {host_pointer(address()), size_bytes}; }
  BufferRange part(std::size_t start_bytes, std::size_t part_bytes) const {
    return {buffer, offset_bytes + start_bytes, part_bytes};
  }
};

/// Encloses the queueing of one launch or copy. It orders that after the work that its buffers depend on, and then
/// notes the uses, even if the queueing fails half way.
class Submission {
 public:
  using Buffers = std::span<const Buffer* const>;

  /// The category and the name are for the trace. All arguments must outlive this.
  Submission(Stream& stream, Buffers reads, Buffers writes, std::string_view category = {}, std::string_view name = {});
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission();

 private:
  Stream& stream_;
  Buffers reads_;
  Buffers writes_;
  std::string_view category_;
  std::string_view name_;
  /// Only while tracing.
  std::shared_ptr<const Marker> start_;
};

}  // namespace tenure::runtime
