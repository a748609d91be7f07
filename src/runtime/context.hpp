#pragma once

#include <memory>
#include <mutex>

#include "base/lru_cache.hpp"
#include "runtime/backend.hpp"
#include "runtime/byte_stream.hpp"
#include "runtime/counters.hpp"
#include "runtime/graph_program.hpp"
#include "runtime/kernel_cache.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/staging_ring.hpp"
#include "tenure/device.hpp"

namespace tenure::runtime {

/// A started device: its back end, and the shared machinery around it. It must outlive its tensors.
class Context {
 public:
  Context(const Device& device, std::unique_ptr<Backend> backend);

  const Device& device() const { return device_; }
  Backend& backend() { return *backend_; }
  const ir::Target& target() const { return backend_->properties().target; }
  /// Throws DeviceError in a forked child that cannot use the device.
  Queue& queue();
  Counters& counters() { return counters_; }
  MemoryPool& pool() { return pool_; }
  KernelCache& kernels() { return kernels_; }

  /// Guards the pending nodes of this device's tensors, and `programs`. Recording an operation does not take it.
  std::timed_mutex& evaluation_mutex() { return evaluation_mutex_; }
  /// The plan cache, keyed on a graph's structure and sizes.
  LruCache<GraphProgram>& programs() { return programs_; }

  /// A new buffer with the first `size_bytes` of `source`, read in parallel.
  std::shared_ptr<const Buffer> upload(const ByteSource& source, std::size_t size_bytes);
  /// Gives the bytes to `sink` once the work that is queued has made them.
  void download(ByteSink& sink, Address source, std::size_t size_bytes);
  /// Waits for the work that is queued.
  void finish();

 private:
  Device device_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Queue> queue_;
  ForkWatch fork_watch_;
  Counters counters_;
  MemoryPool pool_;
  StagingRing staging_;
  KernelCache kernels_;
  std::timed_mutex evaluation_mutex_;
  LruCache<GraphProgram> programs_{1024};
};

}  // namespace tenure::runtime
