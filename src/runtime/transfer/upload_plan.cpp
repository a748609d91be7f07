#include "runtime/transfer/upload_plan.hpp"

#include <algorithm>
#include <atomic>

#include "base/shape.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {

UploadPlan::UploadPlan(std::span<const Upload> uploads, std::size_t batch_bytes) {
  std::size_t used_bytes = batch_bytes;
  for (const Upload& upload : uploads) {
    const std::size_t size_bytes = upload.destination.size_bytes;
    const bool is_sequential = upload.source->is_sequential();
    // Start a new batch instead of splitting a sequential source. Otherwise many such sources would chain into one run,
    // for one worker.
    if (is_sequential && used_bytes + size_bytes > batch_bytes) used_bytes = batch_bytes;
    for (std::size_t offset_bytes = 0; offset_bytes < size_bytes;) {
      if (used_bytes == batch_bytes) {
        if (offset_bytes == 0 || !is_sequential) run_starts_.push_back(batch_starts_.size());
        batch_starts_.push_back(pieces_.size());
        used_bytes = 0;
      }
      const std::size_t piece_bytes = std::min(batch_bytes - used_bytes, size_bytes - offset_bytes);
      pieces_.push_back({&upload, offset_bytes, piece_bytes, used_bytes});
      offset_bytes += piece_bytes;
      used_bytes = round_up(used_bytes + piece_bytes, allocation_alignment_bytes);
    }
  }
  run_starts_.push_back(batch_starts_.size());
  batch_starts_.push_back(pieces_.size());
}

UploadPlan::Batch UploadPlan::batch_at(std::size_t batch) const {
  return Batch(pieces_).subspan(batch_starts_[batch], batch_starts_[batch + 1] - batch_starts_[batch]);
}

void UploadPlan::share(std::size_t workers, const Work& work) const {
  const std::size_t run_count = run_starts_.size() - 1;
  std::atomic<std::size_t> next_run = 0;
  std::atomic<bool> has_failed = false;
  const auto serve = [&](std::size_t worker) {
    std::size_t turn = 0;
    for (std::size_t run = next_run++; run < run_count && !has_failed; run = next_run++) {
      for (std::size_t batch = run_starts_[run]; batch < run_starts_[run + 1] && !has_failed; ++batch) {
        poll();
        work(worker, turn++, batch_at(batch));
      }
    }
  };
  parallel_for(std::min(workers, run_count), [&](std::size_t worker) {
    try {
      serve(worker);
    } catch (...) {
      has_failed = true;
      throw;
    }
  });
}

void fill_on_host(std::span<const Upload> uploads) {
  UploadPlan plan(uploads, std::size_t{4} << 20);
  plan.share(thread_count(), [](std::size_t /*worker*/, std::size_t /*turn*/, UploadPlan::Batch batch) {
    for (const UploadPlan::Piece& piece : batch) piece.read({host_pointer(piece.destination()), piece.size_bytes});
  });
}

}  // namespace tenure::runtime
