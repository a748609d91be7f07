#pragma once

#include <functional>
#include <span>
#include <vector>

#include "runtime/memory/buffer.hpp"
#include "runtime/transfer/byte_stream.hpp"

namespace tenure::runtime {

struct Upload {
  BufferRange destination;
  const ByteSource* source = nullptr;
};

/// Cuts large uploads and joins small ones into batches of one size, and deals those out to threads. So many small
/// uploads keep a pipeline as full as one large one does.
class UploadPlan {
 public:
  struct Piece {
    const Upload* upload;
    std::size_t offset_bytes;
    std::size_t size_bytes;
    /// Where it lies if its batch is laid out in one block.
    std::size_t batch_offset_bytes;

    Address destination() const { return upload->destination.address() + offset_bytes; }
    std::span<std::byte> within(std::span<std::byte> block) const {
      return block.subspan(batch_offset_bytes, size_bytes);
    }
    void read(std::span<std::byte> bytes) const { upload->source->read_at(offset_bytes, bytes); }
  };

  using Batch = std::span<const Piece>;
  /// `turn` counts the worker's batches.
  using Work = std::function<void(std::size_t worker, std::size_t turn, Batch batch)>;

  /// The uploads must outlive this. `batch_bytes` is a multiple of the allocation alignment.
  UploadPlan(std::span<const Upload> uploads, std::size_t batch_bytes);

  std::size_t batch_count() const { return batch_starts_.size() - 1; }
  /// One worker gets all the pieces of a sequential source, in order. When one throws, the others get no more.
  void share(std::size_t workers, const Work& work) const;

 private:
  Batch batch_at(std::size_t batch) const;

  std::vector<Piece> pieces_;
  /// The first piece of each batch, and the first batch of each run that one worker must do. Each has its end too.
  std::vector<std::size_t> batch_starts_;
  std::vector<std::size_t> run_starts_;
};

/// For destinations in host memory, with all threads.
void fill_on_host(std::span<const Upload> uploads);

}  // namespace tenure::runtime
