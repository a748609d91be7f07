#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "compiler/ir/graph.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"
#include "runtime/graph_program.hpp"
#include "runtime/routine.hpp"
#include "runtime/work_count.hpp"
#include "tenure/device.hpp"
#include "tenure/error.hpp"

// The interface that a back end implements. Memory pools, caches, counters, fusion and schedules are shared by all back
// ends, and are built on top of this.

namespace tenure::runtime {

class ArrayStore;

/// The host pointer behind an Address in host memory.
template <class T = std::byte>
T* host_pointer(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Allocations start on a multiple of this, and their sizes are multiples of it. The GPU schedules rely on both for
/// every buffer: they judge a vector's alignment by its offset alone, and load a whole vector even if some lanes are
/// masked.
inline constexpr std::size_t allocation_alignment_bytes = 256;

/// The least that an allocation of this size takes.
constexpr std::size_t allocated_bytes(std::size_t size_bytes) {
  return (size_bytes + allocation_alignment_bytes - 1) / allocation_alignment_bytes * allocation_alignment_bytes;
}

struct DeviceProperties {
  std::string description;
  std::uint64_t memory_bytes = 0;
  /// Whether an Address is a host pointer, and the queue's methods finish their work before they return.
  bool is_host = false;
  ir::Target target;
  std::span<const DType> dtypes = all_dtypes();
  /// Whether it is a GPU emulated on the host's processors.
  bool is_software = false;
  /// The size of each copy through a staging ring.
  std::size_t staging_piece_bytes = std::size_t{2} << 20;
  /// The largest single allocation, however much memory is free.
  std::uint64_t max_buffer_bytes = ~std::uint64_t{0};
  /// False if tensors have shapes but no elements, as in a dry run. Nothing is then read, copied, checked or timed.
  bool holds_values = true;
  /// False if it takes only whole graphs, and no kernel of the IR.
  bool runs_kernels = true;
  /// Whether an offset in a layout is compiled in, so that each new one recompiles the graph unless it is passed as a
  /// run-time scalar.
  bool compiles_each_offset = false;
  /// Whether all the memory that its work needs comes from the pool, and so counts towards a limit.
  bool allocates_only_from_pool = true;
  /// Whether small work is interpreted on the calling thread, with no kernel. Only for a host with the loop schedules.
  bool interprets_small_work = false;
  /// What a GPU can do by its specification, for estimates where it has no profile. The defaults are a modest card's.
  struct PeakRates {
    double bandwidth_bytes_per_second = 2.5e11;
    double float32_flops = 6e12;
    double float64_flops = 2e11;
  } peak_rates = {};
};

/// The pool memory that running a graph needs, not counting its inputs.
struct GraphMemory {
  std::size_t peak_bytes = 0;
  /// What is still in use afterwards.
  std::size_t left_bytes = 0;
};

/// A kernel that is ready to launch. Destroying it is safe while launches are in flight.
class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;
};

/// A fence in a queue, like a CUDA event. Once queued work has failed, the device is lost: from then on, every marker
/// that is not done yet throws DeviceError.
class Marker {
 public:
  virtual ~Marker() = default;

  /// Whether the work before it is done.
  virtual bool is_done() const = 0;
  virtual void wait() const = 0;
  /// Both markers must be timed, done, and from the same device.
  virtual double seconds_since(const Marker& earlier) const = 0;
};

struct Extent {
  Address address = 0;
  std::size_t size_bytes = 0;
};

/// All the memory that some work may touch, and how much work it is.
struct Footprint {
  std::span<const Extent> reads = {};
  std::span<const Extent> writes = {};
  KernelCost cost = {};
};

enum class QueueUse : std::uint8_t { Anything, Copies };

enum class Timing : std::uint8_t { Untimed, Timed };

/// Runs work in the order given. Any thread may call it. Host memory that a copy uses is pinned or imported, and must
/// stay valid and untouched until a later marker is done. A call that throws has queued nothing.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void launch(const LoadedKernel& kernel, std::int64_t group_count,
                      std::span<const std::uint64_t> arguments) = 0;
  /// Like `launch`, with the memory and the cost of the work. A device uses those to overlap independent launches, or
  /// to split long ones.
  virtual void launch_within(const Footprint& /*footprint*/, const LoadedKernel& kernel, std::int64_t group_count,
                             std::span<const std::uint64_t> arguments) {
    launch(kernel, group_count, arguments);
  }
  /// A queue may hold short launches back, to replay them as one. They start when it is given anything else, or at this
  /// call, after which another library's wait for the whole device covers them.
  virtual void flush() {}
  /// Only for a routine that the back end has.
  virtual void run(const RoutineCall& /*call*/) { broken("the device has no such routine"); }
  virtual void upload(Address destination, std::span<const std::byte> source) = 0;
  virtual void download(std::span<std::byte> destination, Address source) = 0;
  /// Marks the end of the work given so far. It throws only if the device is lost.
  virtual std::shared_ptr<const Marker> mark(Timing timing) = 0;
  /// Makes all work queued from now on wait, on the device, for a marker from another queue of the same device.
  virtual void wait_for(const Marker& marker) = 0;

  /// The vendor's handle of the queue, if it has one.
  virtual std::optional<std::uintptr_t> native_handle() const { return std::nullopt; }
  /// Makes another library's queue, given by its native handle, wait for the work queued so far.
  virtual void hand_over(std::uintptr_t /*other*/) { finish(); }

  void finish() { mark(Timing::Untimed)->wait(); }
};

/// Host pages that a device's kernels can read in place, for as long as `owner` lives.
struct SharedPages {
  Address address = 0;
  std::shared_ptr<const void> owner = nullptr;
};

/// One device. Any thread may call it.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceProperties& properties() const = 0;
  /// The software that runs the device, with its version. It may have to be loaded.
  virtual std::string driver() = 0;
  virtual std::unique_ptr<Queue> make_queue() = 0;
  /// A queue that is used only for copies.
  virtual std::unique_ptr<Queue> make_copy_queue() { return make_queue(); }
  /// A queue that takes no work, but whose markers complete after everything that other libraries have queued on the
  /// device. Null if no other library can use the device's memory from a queue.
  virtual std::unique_ptr<Queue> make_other_libraries_queue() { return nullptr; }

  /// The device memory that no process is using, as far as that is known.
  virtual std::uint64_t free_bytes() { return properties().memory_bytes; }
  /// Whether its queues run the composite of this name, on inputs of this dtype, with a vendor's library. The first
  /// call may load the library, and the answer never changes.
  virtual bool has_routine(std::string_view /*name*/, DType /*dtype*/) { return false; }
  /// The device memory that a routine needs besides its operands, which have no addresses yet. If there is any, it is
  /// given as one more operand.
  virtual std::int64_t workspace_bytes(const RoutineCall& /*call*/) { return 0; }

  /// `space` is Device or PinnedHost; for PinnedHost, the Address is a host pointer. Returns 0 if there is too little
  /// memory.
  virtual Address allocate(MemorySpace space, std::size_t size_bytes) = 0;
  /// No queued work may still use the memory.
  virtual void release(MemorySpace space, Address address, std::size_t size_bytes) noexcept = 0;

  /// False for foreign memory that is known not to be the device's.
  virtual bool can_reach(Address /*address*/, std::size_t /*size_bytes*/) { return true; }
  /// The most host memory that one `import` can take. Zero if the device cannot import any.
  virtual std::size_t max_import_bytes() const { return 0; }
  /// Registers whole host pages with the driver, so that copies can use them for as long as the result lives. Null if
  /// the driver refuses them.
  virtual std::shared_ptr<const void> import(std::span<std::byte> /*pages*/) { return nullptr; }
  /// Lets kernels read whole host pages that are mapped read-only. Throws DeviceError, with the reason, if the device
  /// cannot.
  virtual SharedPages share(std::span<std::byte> pages) {
    if (!properties().is_host) throw DeviceError("it cannot read the host's memory");
    return {reinterpret_cast<Address>(pages.data())};
  }
  /// A host pointer to this device memory, readable once the work that writes it is done. Null if the host cannot read
  /// it.
  virtual void* host_view(Address address) { return properties().is_host ? host_pointer<void>(address) : nullptr; }

  /// The source for a lowered kernel: a pure function of the kernel and the target.
  virtual std::string emit(const ir::Kernel& kernel) const = 0;
  /// A human-readable form of that source.
  virtual std::string readable_source(const ir::Kernel& kernel) const { return emit(kernel); }
  /// Everything but the source that decides what `compile` gives: the compiler, its version, options and target.
  virtual std::string compiler_identity() = 0;
  /// Whether several threads may call `emit`, `compile` and `load` at once.
  virtual bool compiles_in_parallel() const { return false; }
  /// A binary that a later process can load.
  virtual std::string compile(const std::string& source) = 0;
  virtual std::unique_ptr<LoadedKernel> load(const std::string& binary, const ir::Kernel& kernel) = 0;

  /// Compiles a tiny program, past any cache, so that this can be timed.
  virtual void compile_sample();

  /// A back end that compiles whole graphs gets the graph here, before fusion. If it returns null, Tenure fuses the
  /// graph and gives it kernels.
  virtual std::unique_ptr<GraphProgram> compile_graph(const ir::Graph& /*graph*/) { return nullptr; }
  /// For a back end that compiles the graph itself.
  virtual std::optional<GraphMemory> memory_for(const ir::Graph& /*graph*/) const { return std::nullopt; }
  /// Null unless the device's memory consists of opaque arrays without addresses, as with PJRT. Such a back end must
  /// compile every graph. It is never asked to allocate device memory, run a kernel or queue a copy.
  virtual ArrayStore* arrays() { return nullptr; }
  /// Null unless it only counts the work that it is given, as in a dry run.
  virtual WorkCount* work_count() { return nullptr; }
  /// Throws unless a user may be given an address in this space.
  virtual void check_can_lend(std::string_view /*operation*/, const Device& /*device*/, MemorySpace /*space*/) const {}
};

}  // namespace tenure::runtime
