#include "backends/vulkan/heap.hpp"

#include <algorithm>

namespace tenure::vulkan {
namespace {

using runtime::Address;
using runtime::allocation_alignment_bytes;

constexpr std::size_t largest_blocks_in_chunk = 4;

}  // namespace

Address Heap::Chunk::take(std::size_t size_bytes) {
  const auto gap = std::ranges::find_if(gaps, [&](const auto& entry) { return entry.second >= size_bytes; });
  if (gap == gaps.end()) return 0;
  const auto [address, gap_bytes] = *gap;
  gaps.erase(gap);
  if (gap_bytes > size_bytes) gaps.emplace(address + size_bytes, gap_bytes - size_bytes);
  ++blocks;
  return address;
}

void Heap::Chunk::give_back(Address address, std::size_t size_bytes) {
  --blocks;
  if (const auto next = gaps.find(address + size_bytes); next != gaps.end()) {
    size_bytes += next->second;
    gaps.erase(next);
  }
  const auto gap = gaps.emplace(address, size_bytes).first;
  if (gap == gaps.begin() || std::prev(gap)->first + std::prev(gap)->second != address) return;
  std::prev(gap)->second += size_bytes;
  gaps.erase(gap);
}

Address Heap::allocate(std::size_t size_bytes) {
  const bool is_shared = size_bytes <= allocator_.max_shared_block_bytes();
  if (is_shared) {
    const std::lock_guard lock(mutex_);
    for (auto& [start, chunk] : chunks_) {
      if (const Address address = chunk.take(size_bytes)) return address;
    }
  }
  // A driver may align its addresses less than Tenure does.
  const std::size_t usable_bytes =
      is_shared ? largest_blocks_in_chunk * allocator_.max_shared_block_bytes() : size_bytes;
  Chunk chunk{allocator_.allocate(space_, usable_bytes + allocation_alignment_bytes)};
  if (!chunk.allocation) return 0;
  const Address start = chunk.allocation->address;
  chunk.gaps.emplace(start + (0 - start) % allocation_alignment_bytes, usable_bytes);
  const Address address = chunk.take(size_bytes);
  const std::lock_guard lock(mutex_);
  chunks_.emplace(start, std::move(chunk));
  return address;
}

void Heap::release(Address address, std::size_t size_bytes) noexcept {
  // Declared before the lock, so that it is freed after the lock is released.
  std::unique_ptr<Allocation> unused;
  const std::lock_guard lock(mutex_);
  const auto chunk = std::prev(chunks_.upper_bound(address));
  chunk->second.give_back(address, size_bytes);
  if (chunk->second.blocks > 0) return;
  unused = std::move(chunk->second.allocation);
  chunks_.erase(chunk);
}

runtime::SharedPages Heap::import(std::span<std::byte> pages) {
  Chunk chunk{allocator_.import(space_, pages), {}, 1};
  if (!chunk.allocation) return {};
  const Address start = chunk.allocation->address;
  {
    const std::lock_guard lock(mutex_);
    chunks_.emplace(start, std::move(chunk));
  }
  const auto end_import = [this, start, size_bytes = pages.size()](const void*) { release(start, size_bytes); };
  return {start, {pages.data(), end_import}};
}

void* Heap::host_view(Address address) {
  const std::lock_guard lock(mutex_);
  const auto after = chunks_.upper_bound(address);
  if (!is_host_visible_ || after == chunks_.begin()) return nullptr;
  Allocation& allocation = *std::prev(after)->second.allocation;
  std::byte* start = allocator_.host_view_of(allocation);
  return start != nullptr ? start + (address - allocation.address) : nullptr;
}

std::optional<BufferPlace> Heap::find(Address address, std::size_t size_bytes) {
  const std::lock_guard lock(mutex_);
  const auto after = chunks_.upper_bound(address);
  if (after == chunks_.begin()) return std::nullopt;
  const Allocation& allocation = *std::prev(after)->second.allocation;
  const std::size_t offset_bytes = address - allocation.address;
  if (offset_bytes > allocation.size_bytes || size_bytes > allocation.size_bytes - offset_bytes) return std::nullopt;
  return BufferPlace{allocation.buffer.get(), offset_bytes};
}

}  // namespace tenure::vulkan
