#pragma once

#include "runtime/context.hpp"
#include "runtime/transfer/byte_stream.hpp"

// Copies between any two places. Bytes count as uploaded when they enter a device's own memory, and as downloaded when
// they leave it.

namespace tenure::runtime {

/// Bytes in some memory space of a device.
struct Place : BufferRange {
  Context* context = nullptr;
};

inline Place place_of(Context& context, BufferPtr buffer) {
  const std::size_t size_bytes = buffer->size_bytes();
  return {{std::move(buffer), 0, size_bytes}, &context};
}

struct TypedSource {
  const ByteSource* source = nullptr;
  TensorType type = {};

  std::size_t size_bytes() const { return byte_size(type.shape, type.dtype); }
};

/// A new buffer with the first bytes of the source, read in parallel. They have arrived when this returns.
BufferPtr upload(Context& context, const TypedSource& source);
/// The same for several, through one pipeline.
std::vector<BufferPtr> upload(Context& context, std::span<const TypedSource> sources);
/// Fills some bytes of a list of new buffers, through one pointer to host memory for each stretch.
struct Production {
  struct Stretch {
    std::size_t buffer = 0;
    std::size_t offset_bytes = 0;
    std::size_t size_bytes = 0;
  };

  std::vector<Stretch> stretches;
  std::function<void(std::span<std::byte* const> memory)> produce;
};

/// New buffers that `productions` fill in turn, for bytes that can only be made many at a time. A device whose memory
/// is not the host's needs host memory for one production. The bytes have arrived when this returns.
std::vector<BufferPtr> upload(Context& context, std::span<const TensorType> types,
                              std::span<const Production> productions);
/// Gives the bytes to `sink`, once the work that makes them is done.
void download(ByteSink& sink, const Place& source);

/// A new buffer with the same bytes. They have arrived when this returns.
BufferPtr copy(const Place& source, const TensorType& type, Context& context, MemorySpace space);
/// Like `copy`, but asynchronous. Between a device's pinned memory and its own, the copy is queued on `stream`. Any
/// other copy is a task of the copy worker, stored as the buffer's `pending_copy`. That task keeps `keeper` alive, and
/// first calls `check`, which may throw.
BufferPtr start_copy(const Place& source, const TensorType& type, Context& context, MemorySpace space, Stream& stream,
                     std::shared_ptr<const void> keeper = nullptr, std::function<void()> check = nullptr);
/// A copy in the device's own memory, which later work of the stream can read. The host waits for it only if it must.
BufferPtr copy_for_kernels(const Place& source, const TensorType& type, Stream& stream);

/// Submits a job to the copy worker, to run once `source` is readable. It blocks while that worker has too many jobs
/// (back-pressure).
TaskPtr start_reading(const Place& source, std::function<void()> job);

}  // namespace tenure::runtime
