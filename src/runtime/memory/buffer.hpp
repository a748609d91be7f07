#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "runtime/device_array.hpp"
#include "runtime/graph_program.hpp"
#include "runtime/streams/stream.hpp"

// Buffers, and the tracking of reads and writes that orders work on them across streams.

namespace tenure::runtime {

class MemoryPool;

/// A piece of a pool's memory. Queued work may still use it, even while it is free.
struct Block {
  Address address = 0;
  std::size_t capacity_bytes = 0;
  /// The last use on each stream.
  std::vector<Point> uses = {};
};

/// Memory that returns to its pool when the last reference is dropped. It records its last write, and its last use on
/// each stream, which is enough to order work across streams.
class Buffer {
 public:
  Buffer(MemoryPool& pool, Block block, std::size_t size_bytes);
  /// Another library's memory, which is valid for as long as `owner` lives.
  Buffer(MemoryPool& pool, Address address, std::size_t size_bytes, std::shared_ptr<const void> owner);
  /// An aligned part of `slab`, a larger buffer that no work uses directly. It keeps the slab allocated, and otherwise
  /// acts as an independent buffer.
  Buffer(std::shared_ptr<const Buffer> slab, std::size_t offset_bytes, std::size_t size_bytes);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  Address address() const { return block_.address; }
  std::size_t size_bytes() const { return size_bytes_; }
  /// Unique among all buffers that this process has ever had.
  std::uint64_t id() const { return id_; }
  /// Whether it is another library's memory, or a file's.
  bool is_foreign() const { return is_foreign_; }
  /// The slab that this buffer is part of, or null.
  const Buffer* slab() const { return slab_.get(); }
  MemorySpace space() const;
  /// Whether its Address is a host pointer.
  bool is_on_host() const;
  /// Whether kernels can use it.
  bool is_on_device() const;

  /// Make the work queued on `stream` from now on wait until it is safe to read the buffer, or to write it.
  void order_read(Stream& stream) const;
  void order_write(Stream& stream) const;
  /// Record a read or a write, after it has been queued.
  void note_read(const Point& point) const;
  void note_write(const Point& point) const;
  Point last_write() const;
  /// Block the host until it is safe to read the buffer, or to write it. They throw if the work that computes its value
  /// failed.
  void wait_to_read() const;
  void wait_to_write() const;
  /// Whether `wait_to_read`, or `wait_to_write`, would return at once.
  bool is_readable() const;
  bool is_writable() const;

  /// The background task that is filling the buffer, if the host performs that copy. It is set before a second thread
  /// sees the buffer. No work may be queued on the buffer until the task has ended.
  TaskPtr pending_copy;
  /// On a device without addresses, this array holds the data, and the buffer only accounts for its size. Whatever
  /// writes the buffer sets it.
  mutable ArrayPtr array;
  /// A description of the kernel that wrote it last. The context's evaluation lock guards it.
  mutable std::shared_ptr<const Producer> producer;
  /// When a program last used it, for the Spiller's eviction order. The evaluation lock guards it.
  mutable std::uint64_t last_use = 0;
  /// Whether a user has its address, so that it must not be evicted.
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

/// A scope around the queueing of one launch or copy. The constructor makes the stream wait for earlier work on the
/// buffers. The destructor records the new reads and writes, even if the queueing failed half way.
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
