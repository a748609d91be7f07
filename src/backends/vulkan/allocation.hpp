#pragma once

#include <memory>
#include <span>

#include "backends/vulkan/gpu.hpp"

namespace tenure::vulkan {

/// One of the allocations that a device allows at one time.
using Permit = std::unique_ptr<std::atomic<std::int64_t>, void (*)(std::atomic<std::int64_t>*)>;

/// A buffer, with the memory that it alone is bound to.
struct Allocation {
  std::vector<Permit> permits;
  std::vector<Owned<VkDeviceMemory>> memories;
  Owned<VkBuffer> buffer;
  /// Of its first byte: a device address, or in host memory a pointer.
  runtime::Address address = 0;
  std::size_t size_bytes = 0;
  /// Whether the host can read the memory, with no call to refresh its caches.
  bool is_host_visible = false;
  /// Null until that is first wanted.
  std::byte* host_view = nullptr;
};

/// Gets memory from the driver. Each function gives null if that has too little, or refuses.
class Allocator {
 public:
  Allocator(Gpu& gpu, const Abilities& abilities);

  /// Past the limit of one allocation, the device's own memory is several behind a sparse buffer. Throws MemoryError
  /// where that cannot be.
  std::unique_ptr<Allocation> allocate(MemorySpace space, std::size_t size_bytes);
  /// Whole pages of the host's: for copies, or in the space Device for kernels too.
  std::unique_ptr<Allocation> import(MemorySpace space, std::span<std::byte> pages);
  /// Where the host sees the allocation. One thread at a time may ask about each.
  std::byte* host_view_of(Allocation& allocation) const;

  std::size_t max_plain_bytes() const { return max_plain_bytes_; }
  /// Blocks up to this size share allocations, so that the memory runs out before their number does.
  std::size_t max_shared_block_bytes() const;
  /// Of the heap that the device's own memory comes from.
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
