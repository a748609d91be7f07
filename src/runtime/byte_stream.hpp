#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace tenure::runtime {

/// Bytes that can be read at any offset, from several threads at once.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  /// Fills all of `destination`, or throws. A transfer never splits an element between two reads.
  virtual void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const = 0;
};

/// Takes bytes in order.
class ByteSink {
 public:
  virtual ~ByteSink() = default;
  /// Takes all of `bytes`, or throws.
  virtual void write(std::span<const std::byte> bytes) = 0;
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::span<const std::byte> bytes) : bytes_(bytes) {}

  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override {
    std::memcpy(destination.data(), bytes_.data() + offset_bytes, destination.size());
  }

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

 private:
  std::byte* next_;
};

}  // namespace tenure::runtime
