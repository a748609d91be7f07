#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

// Host memory for the steps of decoding and encoding a chunk.

namespace tenure::io {

/// Bytes that are not initialised, so that the pages which a bad file only claims are never touched.
class HostBytes {
 public:
  /// Room for so many bytes. What it held is lost. Throws MemoryError.
  std::span<std::byte> room_for(std::size_t size_bytes);

 private:
  struct Release {
    void operator()(std::byte* bytes) const noexcept;
  };

  std::unique_ptr<std::byte, Release> bytes_;
  std::size_t capacity_bytes_ = 0;
};

/// One thread's two buffers, which the steps take in turn.
class Scratch {
 public:
  /// The result of the call before stays valid.
  std::span<std::byte> next(std::size_t size_bytes) { return buffers_.at(turn_++ % 2).room_for(size_bytes); }

 private:
  std::array<HostBytes, 2> buffers_;
  std::size_t turn_ = 0;
};

}  // namespace tenure::io
