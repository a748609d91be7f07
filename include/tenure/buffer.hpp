#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tenure/stream.hpp"
#include "tenure/tensor.hpp"

// The memory behind a tensor.

#pragma GCC visibility push(default)
namespace tenure {

/// What a PJRT plugin says of the buffer that holds a tensor, or the base of a view.
struct PluginBufferInfo {
  DType element_type = float64;
  Shape dimensions = {};
  /// These are smaller than `dimensions` only along the dynamic axes.
  Shape unpadded_dimensions = {};
  Shape dynamic_axes = {};
  /// A tiled layout has the axes from the fastest to the slowest, and perhaps tiles. A strided one has strides. All
  /// three are empty if the plugin does not tell.
  Shape minor_to_major = {};
  std::vector<Shape> tiles = {};
  Shape byte_strides = {};
  /// With any padding.
  std::uint64_t size_on_device_bytes = 0;
  std::string memory_kind = {};
  bool is_on_cpu = false;
};

struct BufferInfo {
  Device device = Device("cpu");
  MemorySpace memory_space = MemorySpace::Device;
  /// In elements. They may be negative or zero, and along an axis of extent 1 they are zero.
  Shape strides = {};
  /// Of the whole allocation, which a view shares with its base. Zero while the value is pending.
  std::uint64_t size_bytes = 0;
  /// Whether the value is in the device's own memory. The work that computes it may still be running.
  bool is_resident = false;
  /// The same for tensors on one allocation, and never used for another. None while the value is pending.
  std::optional<std::uint64_t> allocation_id = std::nullopt;
  /// The last kernel that wrote the allocation, as `explain` shows it. Empty if none did.
  std::string producer = {};
  /// Present only for a value in the device memory of a "pjrt" device.
  std::optional<PluginBufferInfo> plugin = std::nullopt;
};

/// It evaluates nothing.
BufferInfo buffer_info(const Tensor& x);

/// Starts the tensor's pending work, and gives an event for it. The event also reports an index that was out of range.
Event ready_event(const Tensor& x);

struct TransferOptions {
  bool blocking = true;
};

/// `x.to_device(x.device(), ...)`.
inline Tensor to_memory_space(const Tensor& x, MemorySpace space, const TransferOptions& options = {}) {
  return x.to_device(x.device(), {space, options.blocking});
}

/// Elements in host memory, packed in row-major order. They never change, and live as long as a copy of `owner` does.
struct HostCopy {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// The first read of a tensor downloads it, and later ones, from any thread, use that copy. On "cpu" it may be the
/// tensor's own memory.
HostCopy to_host(const Tensor& x);
/// Starts that download, so that a later read finds it done.
Event copy_to_host_async(const Tensor& x);

/// Evaluates the tensor, and gives the address of the element whose indices are all zero; `buffer_info` has the
/// strides. Device memory is ready for work on the current stream, and host memory for the host. The address is valid
/// while `x` keeps its value, and for the work that was queued on that stream meanwhile. It must not be written. The
/// own memory of a "pjrt" device has no addresses.
const void* data_pointer(const Tensor& x);

}  // namespace tenure
#pragma GCC visibility pop
