#include "runtime/transfer/staging_ring.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "base/error.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/trace.hpp"

namespace tenure::runtime {
namespace {

constexpr std::size_t max_workers = 16;
/// Pinning a worker's slots is only worthwhile if it has at least this many pieces to move.
constexpr std::size_t min_pieces_per_worker = 8;

/// Deals out the pieces of a download to its workers.
class Pieces {
 public:
  struct Piece {
    std::size_t offset_bytes;
    std::size_t size_bytes;
  };

  Pieces(std::size_t size_bytes, std::size_t slot_bytes) : size_bytes_(size_bytes), slot_bytes_(slot_bytes) {}

  std::size_t count() const { return (size_bytes_ + slot_bytes_ - 1) / slot_bytes_; }

  std::optional<Piece> next() {
    poll();
    const std::size_t offset_bytes = next_offset_bytes_.fetch_add(slot_bytes_);
    if (offset_bytes >= size_bytes_) return std::nullopt;
    return Piece{offset_bytes, std::min(slot_bytes_, size_bytes_ - offset_bytes)};
  }

  /// Runs `work` on each worker. When one throws, the others get no more pieces.
  void share(std::size_t workers, const std::function<void(std::size_t)>& work) {
    parallel_for(workers, [&](std::size_t worker) {
      try {
        work(worker);
      } catch (...) {
        next_offset_bytes_ = size_bytes_;
        throw;
      }
    });
  }

 private:
  std::size_t size_bytes_;
  std::size_t slot_bytes_;
  std::atomic<std::size_t> next_offset_bytes_ = 0;
};

/// Pieces with the same spacing in one slab as in the staging slot are uploaded by one copy, including the padding
/// between them.
void queue_copies(Queue& queue, UploadPlan::Batch batch, std::span<std::byte> staged) {
  while (!batch.empty()) {
    const UploadPlan::Piece& first = batch.front();
    const Buffer* slab = first.upload->destination.buffer->slab();
    const auto follows = [&](const UploadPlan::Piece& piece) {
      return slab != nullptr && piece.upload->destination.buffer->slab() == slab &&
             piece.destination() - first.destination() == piece.batch_offset_bytes - first.batch_offset_bytes;
    };
    const auto end = std::find_if_not(batch.begin() + 1, batch.end(), follows);
    const std::size_t end_bytes = std::prev(end)->batch_offset_bytes + std::prev(end)->size_bytes;
    queue.upload(first.destination(), staged.first(end_bytes).subspan(first.batch_offset_bytes));
    batch = {end, batch.end()};
  }
}

std::string copy_name(std::string_view direction, std::size_t size_bytes) {
  return formatted("{} {}", direction, format_bytes(static_cast<double>(size_bytes)));
}

}  // namespace

StagingRing::~StagingRing() {
  try {
    for (const Slot& slot : slots_) slot.busy_until.wait();
  } catch (const Error&) {
    // A lost device runs nothing more.
  }
  for (const auto& [address, size_bytes] : allocations_)
    stream_.backend().release(MemorySpace::PinnedHost, address, size_bytes);
}

void StagingRing::reserve(std::size_t slot_count) {
  if (slot_count <= slots_.size()) return;
  const std::size_t size_bytes = (slot_count - slots_.size()) * slot_bytes_;
  const Address start = stream_.backend().allocate(MemorySpace::PinnedHost, size_bytes);
  if (start == 0) fail<MemoryError>("cannot pin {} of host memory", format_bytes(static_cast<double>(size_bytes)));
  allocations_.emplace_back(start, size_bytes);
  for (Address address = start; address < start + size_bytes; address += slot_bytes_) slots_.push_back({address});
}

std::size_t StagingRing::useful_workers(std::size_t size_bytes) const {
  const std::size_t pieces = (size_bytes + slot_bytes_ - 1) / slot_bytes_;
  const std::size_t paid_for = std::max(pieces / min_pieces_per_worker, std::min(slots_.size() / 2, pieces));
  return std::clamp<std::size_t>(paid_for, 1, std::min(max_workers, thread_count()));
}

void StagingRing::upload(std::span<const Upload> uploads) {
  std::vector<const Buffer*> written;
  std::size_t total_bytes = 0;
  for (const Upload& upload : uploads) {
    // Waiting under the lock would hold up the uploads into memory that is free.
    upload.destination.buffer->wait_to_write();
    written.push_back(upload.destination.buffer.get());
    total_bytes += upload.destination.size_bytes;
  }
  UploadPlan plan(uploads, slot_bytes_);
  const InterruptibleLock lock(mutex_);
  const std::size_t workers = useful_workers(total_bytes);
  Queue& queue = stream_.queue();
  reserve(plan.batch_count() == 1 ? 1 : 2 * workers);
  {
    const std::string name = is_tracing() ? copy_name("upload", total_bytes) : "";
    const Submission submission(stream_, {}, written, "copy", name);
    plan.share(workers, [&](std::size_t worker, std::size_t turn, UploadPlan::Batch batch) {
      Slot& slot = slots_[2 * worker + turn % 2];
      slot.busy_until.wait();
      const std::span staged(host_pointer(slot.address), slot_bytes_);
      for (const UploadPlan::Piece& piece : batch) piece.read(piece.within(staged));
      try {
        queue_copies(queue, batch, staged);
      } catch (const Error&) {
        // The copies that were queued still read the slot.
        slot.busy_until = stream_.mark();
        throw;
      }
      slot.busy_until = stream_.mark();
    });
  }
  written.back()->last_write().wait();
}

void StagingRing::download(const BufferRange& source, bool is_in_order, const Take& take) {
  // Waiting under the lock would hold up the downloads of values that are ready.
  source.buffer->wait_to_read();
  Pieces pieces(source.size_bytes, slot_bytes_);
  const InterruptibleLock lock(mutex_);
  const std::size_t workers = is_in_order ? 1 : useful_workers(source.size_bytes);
  Queue& queue = stream_.queue();
  reserve(pieces.count() == 1 ? 1 : 2 * workers);
  const Buffer* read = source.buffer.get();
  const std::string name = is_tracing() ? copy_name("download", source.size_bytes) : "";
  const Submission submission(stream_, {&read, 1}, {}, "copy", name);
  pieces.share(workers, [&](std::size_t worker) {
    std::optional<Pieces::Piece> arriving;
    for (std::size_t turn = 0; turn == 0 || arriving; ++turn) {
      const std::optional<Pieces::Piece> piece = pieces.next();
      if (piece) {
        Slot& slot = slots_[2 * worker + turn % 2];
        queue.download({host_pointer(slot.address), piece->size_bytes}, source.address() + piece->offset_bytes);
        slot.busy_until = stream_.mark();
      }
      if (arriving) {
        const Slot& slot = slots_[2 * worker + (turn - 1) % 2];
        slot.busy_until.wait();
        take(arriving->offset_bytes, {host_pointer(slot.address), arriving->size_bytes});
      }
      arriving = piece;
    }
  });
}

void StagingRing::download(std::byte* destination, const BufferRange& source) {
  download(source, false, [&](std::size_t offset_bytes, std::span<const std::byte> bytes) {
    std::memcpy(destination + offset_bytes, bytes.data(), bytes.size());
  });
}

void StagingRing::download(ByteSink& sink, const BufferRange& source) {
  download(source, true, [&](std::size_t /*offset_bytes*/, std::span<const std::byte> bytes) { sink.write(bytes); });
}

}  // namespace tenure::runtime
