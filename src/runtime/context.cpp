#include "runtime/context.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "tenure/detail/dry_run.hpp"

namespace tenure::runtime {
namespace {

constinit std::atomic<Reclaimer> installed_reclaimer = nullptr;

}  // namespace

void set_reclaimer(Reclaimer reclaimer) { installed_reclaimer = reclaimer; }

Context::Context(const Device& device, std::unique_ptr<Backend> backend)
    : device_(device),
      backend_(std::move(backend)),
      streams_(*backend_, device.name()),
      pools_{MemoryPool(*backend_, MemorySpace::Device, device.name()),
             MemoryPool(*backend_, MemorySpace::PinnedHost, device.name()),
             MemoryPool(*backend_, MemorySpace::Host, device.name())},
      upload_ring_(streams_.for_uploads()),
      download_ring_(streams_.for_downloads()),
      kernels_(*backend_, counters_) {}

std::shared_ptr<Buffer> Context::allocate(std::size_t size_bytes, const Stream* writer, MemorySpace space) {
  for (bool is_first = true;; is_first = false) {
    try {
      return pool(space).allocate(size_bytes, writer);
    } catch (const MemoryError& error) {
      // Do not wait for the copy worker here: one of its jobs may be waiting for the thread that makes this host copy.
      if (space == MemorySpace::Host) throw;
      if (is_first && Worker::for_copies().drain()) continue;
      if (space != MemorySpace::Device) throw;
      if (tables_.clear()) continue;
      if (const Reclaimer reclaim = installed_reclaimer; reclaim != nullptr && reclaim(*this)) continue;
      if (!spiller_.make_room(size_bytes, dynamic_cast<const OverLimit*>(&error) != nullptr)) throw;
    }
  }
}

void Context::finish() {
  streams_.finish();
  Worker::for_copies().drain();
}

bool Context::has_dtype(DType dtype) const { return std::ranges::count(backend_->properties().dtypes, dtype) > 0; }

void Context::check_dtype_slowly(DType dtype) const {
  if (!has_dtype(dtype)) {
    fail<TypeError>("{} has no {}; ask for a narrower dtype, or use another device", device_.name(), dtype_name(dtype));
  }
}

void Context::check_values_may_leave() const {
  const WorkCount* work = backend_->work_count();
  if (work != nullptr && !work->reads_give_zeros) throw DryRunEnd();
}

}  // namespace tenure::runtime
