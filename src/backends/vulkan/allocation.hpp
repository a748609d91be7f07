#pragma once

#include <memory>
#include <span>

#include "backends/vulkan/gpu.hpp"

// Takes a size and a memory space, or host pages to import, and returns a Vulkan buffer with memory bound to it.

namespace tenure::vulkan {

/// An RAII token that counts against the device's limit on simultaneous allocations.
using Permit = std::unique_ptr<std::atomic<std::int64_t>, void (*)(std::atomic<std::int64_t>*)>;

/// A buffer, with the memory that it alone is bound to.
struct Allocation {
  std::vector<Permit> permits;
  std::vector<Owned<VkDeviceMemory>> memories;
  Owned<VkBuffer> buffer;
  /// The address of its first byte: a device address, or for host memory a pointer.
  runtime::Address address = 0;
  std::size_t size_bytes = 0;
  /// Whether the memory is host-visible and host-coherent.
  bool is_host_visible = false;
  /// The host mapping; null until it is first needed.
  std::byte* host_view = nullptr;
};

/// Allocates memory from the driver. Its functions return null if the driver is out of memory, or refuses.
class Allocator {
 public:
  Allocator(Gpu& gpu, const Abilities& abilities);

  /// Device memory that is larger than the limit of one allocation is made of several, bound to a sparse buffer. Throws
  /// MemoryError if that is not possible.
  std::unique_ptr<Allocation> allocate(MemorySpace space, std::size_t size_bytes);
  /// Imports whole pages of host memory. They can be used for copies, and with the space Device by kernels too.
  std::unique_ptr<Allocation> import(MemorySpace space, std::span<std::byte> pages);
  /// Maps the allocation for the host. Only one thread at a time may call this for a given allocation.
  std::byte* host_view_of(Allocation& allocation) const;

  std::size_t max_plain_bytes() const { return max_plain_bytes_; }
  /// Blocks up to this size are suballocated, so that the device runs out of memory before it runs out of allocations.
  std::size_t max_shared_block_bytes() const;
  /// The size of the heap that device memory comes from.
  std::uint64_t heap_bytes() const { return types_.memoryHeaps[heap_].size; }
  std::uint64_t free_bytes() const;
  /// The most that `allocate` gives of the device's own memory.
  std::uint64_t max_buffer_bytes() const;
  /// Whether the host can read what is allocated in the space.
  bool is_host_visible(MemorySpace space) const;

 private:
  std::unique_ptr<Allocation> make_buffer(MemorySpace space, std::size_t size_bytes, VkBufferCreateFlags flags,
                                          const void* extension = nullptr) const;
  VkMemoryRequirements requirements_of(const Allocation& allocation) const;
  /// The best type for the space, among those whose bits are set.
  std::optional<std::uint32_t> type_for(MemorySpace space, std::uint32_t type_bits) const;
  bool add_memory(Allocation& allocation, MemorySpace space, const VkMemoryRequirements& requirements,
                  const VkImportMemoryHostPointerInfoEXT* imported = nullptr);
  bool bind_sparsely(Allocation& allocation);
  runtime::Address device_address_of(const Allocation& allocation) const;

  Gpu& gpu_;
  std::size_t max_plain_bytes_;
  std::int64_t max_allocations_;
  std::atomic<std::int64_t> allocations_ = 0;
  bool has_sparse_binding_;
  VkPhysicalDeviceMemoryProperties types_{};
  std::uint32_t heap_ = 0;
};

}  // namespace tenure::vulkan
