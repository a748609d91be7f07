#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// Memory that Tenure and another library both use, as DLPack describes it. Assigning to a Handle on it writes it.
struct SharedMemory {
  /// The address, on `device`, of the element whose indices are all zero.
  void* data = nullptr;
  DType dtype = float64;
  Shape shape = {};
  /// In elements; they may be negative or zero.
  Shape strides = {};
  Device device = Device("cpu");
  /// The memory is valid for as long as a copy of this lives. Any thread may drop the last one.
  std::shared_ptr<const void> owner = nullptr;
  /// Whether the memory stays unchanged: the other library does not write it, and an assignment gives the tensor memory
  /// of its own. If false, operations that read it are launched at once instead of lazily.
  bool frozen = false;
};

struct ShareOptions {
  /// The vendor's handle of a stream that is made to wait, on the device, until the value is ready.
  std::optional<std::uintptr_t> stream = std::nullopt;
  /// Waits for the value, and describes its memory as `cpu` sees it. Operations that read it then finish at the call.
  /// Throws ValueError unless the host can read the device's memory, as it can an integrated GPU's.
  bool on_host = false;
};

/// A tensor on that memory, with no copy. Work that writes it must be ordered before `native_stream(memory.device)`.
/// Throws ValueError if the address is not aligned for the dtype.
Tensor from_shared_memory(const SharedMemory& memory);

/// The vendor's handle of this thread's current stream on a device. None for a device that runs work synchronously.
std::optional<std::uintptr_t> native_stream(const Device& device);

}  // namespace tenure
#pragma GCC visibility pop
