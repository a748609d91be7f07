#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "base/lru_cache.hpp"
#include "runtime/backend.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "runtime/cache/table_cache.hpp"
#include "runtime/counters.hpp"
#include "runtime/dry_run.hpp"
#include "runtime/graph_program.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/memory/spiller.hpp"
#include "runtime/streams/stream_pool.hpp"
#include "runtime/transfer/mapped_copy.hpp"
#include "runtime/transfer/staging_ring.hpp"
#include "tenure/device.hpp"

// The state that Tenure keeps for each device: streams, memory pools, caches and counters.

namespace tenure::runtime {

/// A started device: its back end, and the shared machinery around it. It must outlive its tensors.
class Context {
 public:
  Context(const Device& device, std::unique_ptr<Backend> backend);

  const Device& device() const { return device_; }
  Backend& backend() { return *backend_; }
  const DeviceProperties& properties() const { return properties_; }
  const ir::Target& target() const { return properties_.target; }
  StreamPool& streams() { return streams_; }
  Counters& counters() { return counters_; }
  MemoryPool& pool(MemorySpace space = MemorySpace::Device) { return pools_[static_cast<std::size_t>(space)]; }
  StagingRing& upload_ring() { return upload_ring_; }
  StagingRing& download_ring() { return download_ring_; }
  MappedCopier& file_reader() { return file_reader_; }
  MappedCopier& file_writer() { return file_writer_; }
  Spiller& spiller() { return spiller_; }
  KernelCache& kernels() { return kernels_; }
  TableCache& tables() { return tables_; }

  /// Guards the pending nodes of this device's tensors, and the two caches below. It is held while an evaluation takes
  /// its nodes and while it commits them, but not while it plans, compiles or launches. Recording does not take it.
  std::timed_mutex& evaluation_mutex() { return evaluation_mutex_; }
  /// For `SerialLock`.
  std::timed_mutex& serial_mutex() { return serial_mutex_; }
  /// Fusion's decisions, keyed on a graph's structure and size classes. Only the engine knows their type.
  LruCache<const void>& plans() { return plans_; }
  /// Plans with their launches filled in, keyed on a graph's structure and exact sizes.
  LruCache<GraphProgram>& programs() { return programs_; }

  /// Allocates from the pool. If memory is short, it first waits for the copies in flight, which may hold the last
  /// reference to some buffers. It then drops the cached tables, calls the `Reclaimer`, and evicts tensors to the host.
  /// Only then does it throw.
  std::shared_ptr<Buffer> allocate(std::size_t size_bytes, const Stream* writer,
                                   MemorySpace space = MemorySpace::Device);
  /// Waits for the work that was started on any stream, and for the copies in flight.
  void finish();

  bool has_dtype(DType dtype) const;
  /// Throws TypeError if the device lacks the dtype.
  void check_dtype(DType dtype) const {
    if (!has_every_dtype_) check_dtype_slowly(dtype);
  }

  /// Call this before values leave the device. A dry run has no real values, so there it throws DryRunEnd, unless
  /// reads give zeros.
  void check_values_may_leave() const;

 private:
  void check_dtype_slowly(DType dtype) const;

  Device device_;
  std::unique_ptr<Backend> backend_;
  const DeviceProperties& properties_ = backend_->properties();
  bool has_every_dtype_ = backend_->properties().dtypes.size() == all_dtypes().size();
  StreamPool streams_;
  Counters counters_;
  /// By MemorySpace.
  std::array<MemoryPool, 3> pools_;
  StagingRing upload_ring_;
  StagingRing download_ring_;
  MappedCopier file_reader_{streams_.for_uploads(), MappedCopier::Direction::FromFile};
  MappedCopier file_writer_{streams_.for_downloads(), MappedCopier::Direction::ToFile};
  Spiller spiller_{*this};
  KernelCache kernels_;
  std::timed_mutex evaluation_mutex_;
  std::timed_mutex serial_mutex_;
  LruCache<const void> plans_{1024};
  LruCache<GraphProgram> programs_{1024};
  TableCache tables_;
};

/// Evaluates the pending work of this thread that keeps memory of the device alive, and returns whether there was any.
using Reclaimer = bool (*)(Context& context);
void set_reclaimer(Reclaimer reclaimer);

}  // namespace tenure::runtime
