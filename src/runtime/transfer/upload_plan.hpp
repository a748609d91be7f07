#pragma once

#include <functional>
#include <span>
#include <vector>

#include "runtime/memory/buffer.hpp"
#include "runtime/transfer/byte_stream.hpp"

// Takes a list of uploads, and divides it into batches for several threads.

namespace tenure::runtime {

struct Upload {
  BufferRange destination;
  const ByteSource* source = nullptr;
};

/// Splits large uploads and groups small ones into batches of one size, and distributes those among threads. Many small
/// uploads then fill the pipeline as well as one large one does.
class UploadPlan {
 public:
  struct Piece {
    const Upload* upload;
    std::size_t offset_bytes;
    std::size_t size_bytes;
    /// The piece's offset within its batch's staging block.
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
  /// The index of each batch's first piece, and of the first batch of each run that a single worker must handle. Both
  /// lists end with the total count.
  std::vector<std::size_t> batch_starts_;
  std::vector<std::size_t> run_starts_;
};

/// For destinations in host memory, with all threads.
void fill_on_host(std::span<const Upload> uploads);

}  // namespace tenure::runtime
