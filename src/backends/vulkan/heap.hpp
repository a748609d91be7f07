#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "backends/vulkan/allocation.hpp"

// A suballocator: takes a size and returns an address, and maps an address back to its VkBuffer and offset.

namespace tenure::vulkan {

/// A location in the form that copy commands need.
struct BufferPlace {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset_bytes = 0;
};

/// Allocates the blocks of one memory space. Small ones share an allocation, because drivers allocate slowly, and may
/// allow only a few thousand allocations. Thread-safe.
class Heap {
 public:
  Heap(Allocator& allocator, MemorySpace space) : allocator_(allocator), space_(space) {}

  /// Zero if there is too little memory.
  runtime::Address allocate(std::size_t size_bytes);
  void release(runtime::Address address, std::size_t size_bytes) noexcept;

  /// Adds host pages to this heap for as long as the result's `owner` lives. `owner` is null if the driver refuses.
  runtime::SharedPages import(std::span<std::byte> pages);
  bool is_host_visible() const { return is_host_visible_; }
  /// Null unless the host can read the memory at the address.
  void* host_view(runtime::Address address);

  /// None unless all the bytes lie within one allocation.
  std::optional<BufferPlace> find(runtime::Address address, std::size_t size_bytes);

 private:
  struct Chunk {
    std::unique_ptr<Allocation> allocation;
    /// The free ranges: sizes in bytes, keyed by address. Adjacent ones are merged.
    std::map<runtime::Address, std::size_t> gaps = {};
    std::size_t blocks = 0;

    runtime::Address take(std::size_t size_bytes);
    void give_back(runtime::Address address, std::size_t size_bytes);
  };

  Allocator& allocator_;
  const MemorySpace space_;
  const bool is_host_visible_ = allocator_.is_host_visible(space_);
  std::mutex mutex_;
  /// By address.
  std::map<runtime::Address, Chunk> chunks_;
};

}  // namespace tenure::vulkan
