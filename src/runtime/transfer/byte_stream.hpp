#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

// Sources and sinks of bytes, through which transfers read and write files and host memory.

namespace tenure::runtime {

/// A place in an open file.
struct FilePlace {
  int descriptor = -1;
  std::uint64_t offset_bytes = 0;
};

/// Bytes that can be read at any offset, from several threads at once.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  /// Fills all of `destination`, or throws. A transfer never splits an element between two reads.
  virtual void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const = 0;
  /// Whether the bytes must be read in order after all, as compressed ones must.
  virtual bool is_sequential() const { return false; }
  /// Where the bytes start, if a file holds them just as they are read.
  virtual std::optional<FilePlace> file_place() const { return std::nullopt; }
  /// Where the bytes start, if they are in host memory; otherwise null.
  virtual const std::byte* in_memory() const { return nullptr; }
};

/// Takes bytes in order.
class ByteSink {
 public:
  virtual ~ByteSink() = default;
  /// Takes all of `bytes`, or throws.
  virtual void write(std::span<const std::byte> bytes) = 0;
  /// Where the next bytes go, if that is a file whose space is reserved.
  virtual std::optional<FilePlace> next_place() const { return std::nullopt; }
  virtual bool can_write_ahead() const { return false; }
  /// Writes bytes `offset_bytes` after the current position, without advancing it. Requires `can_write_ahead`.
  virtual void write_ahead(std::uint64_t /*offset_bytes*/, std::span<const std::byte> /*bytes*/) {}
  /// Advances past bytes that were already written, by `write_ahead` or directly at `next_place`.
  virtual void skip(std::size_t /*size_bytes*/) {}
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::span<const std::byte> bytes) : bytes_(bytes) {}

  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override {
    std::memcpy(destination.data(), bytes_.data() + offset_bytes, destination.size());
  }
  const std::byte* in_memory() const override { return bytes_.data(); }

 private:
  std::span<const std::byte> bytes_;
};

/// Fills memory that has room for all that is written.
class MemorySink final : public ByteSink {
 public:
  explicit MemorySink(void* destination) : next_(static_cast<std::byte*>(destination)) {}

  void write(std::span<const std::byte> bytes) override {
    std::memcpy(next_, bytes.data(), bytes.size());
    next_ += bytes.size();
  }
  bool can_write_ahead() const override { return true; }
  void write_ahead(std::uint64_t offset_bytes, std::span<const std::byte> bytes) override {
    std::memcpy(next_ + offset_bytes, bytes.data(), bytes.size());
  }
  void skip(std::size_t size_bytes) override { next_ += size_bytes; }

 private:
  std::byte* next_;
};

}  // namespace tenure::runtime
