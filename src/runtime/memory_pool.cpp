#include "runtime/memory_pool.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "runtime/waiting.hpp"

namespace tenure::runtime {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// Eight steps for each power of two, so that sizes which drift find a block; but a large block wastes under 2 MiB.
std::size_t capacity_for(std::size_t size_bytes) {
  const std::size_t step = std::clamp(std::bit_floor(size_bytes) / 8, allocation_alignment_bytes, 2 * mebibyte);
  return (size_bytes + step - 1) / step * step;
}

}  // namespace

Buffer::~Buffer() { pool_.take_back(*this); }

MemoryPool::MemoryPool(Backend& backend, Queue& queue, std::string device_name)
    : backend_(backend),
      queue_(queue),
      device_name_(std::move(device_name)),
      fork_watch_(device_name_, backend.properties().is_host) {}

MemoryPool::~MemoryPool() { shrink_to(0); }

std::shared_ptr<const Buffer> MemoryPool::allocate(std::size_t size_bytes) {
  if (size_bytes == 0) return std::make_shared<Buffer>(*this, 0, 0, 0);
  std::size_t capacity_bytes = capacity_for(size_bytes);
  Address address = 0;

  fork_watch_.check();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  const auto block = free_blocks_.lower_bound(capacity_bytes);
  if (block != free_blocks_.end() && block->first <= capacity_bytes + capacity_bytes / 4) {
    std::tie(capacity_bytes, address) = *block;
    free_blocks_.erase(block);
    use_.pooled_bytes -= capacity_bytes;
  } else {
    address = allocate_block(capacity_bytes);
  }
  use_.live_bytes += size_bytes;
  use_.peak_bytes = std::max(use_.peak_bytes, use_.live_bytes);
  high_water_bytes_ = std::max(high_water_bytes_, use_.live_bytes);
  return std::make_shared<Buffer>(*this, address, size_bytes, capacity_bytes);
}

Address MemoryPool::allocate_block(std::size_t capacity_bytes) {
  // Blocks that fit no request must not pile up while a program's sizes grow.
  shrink_to(std::max(high_water_bytes_, 32 * mebibyte));
  const std::uint64_t memory_bytes = backend_.properties().memory_bytes;
  // A host that overcommits would grant more than it has, and end the process when the memory is touched.
  if (use_.live_bytes + capacity_bytes <= memory_bytes) {
    shrink_to(memory_bytes - use_.live_bytes - capacity_bytes);
    if (const Address address = backend_.allocate(MemorySpace::Device, capacity_bytes)) return address;
    shrink_to(0);
    if (const Address address = backend_.allocate(MemorySpace::Device, capacity_bytes)) return address;
  }
  fail<MemoryError>("{} is out of memory: {} asked for, {} in use by tensors, {} on the device", device_name_,
                    format_bytes(static_cast<double>(capacity_bytes)),
                    format_bytes(static_cast<double>(use_.live_bytes)),
                    format_bytes(static_cast<double>(memory_bytes)));
}

void MemoryPool::take_back(Buffer& buffer) noexcept {
  if ((buffer.capacity_bytes_ == 0 && !buffer.owner_) || fork_watch_.is_lost()) return;
  const WaitScope scope;
  if (buffer.is_foreign_) {
    // Its owner does not know of our queue.
    finish_queue();
    return release_after_scope(std::move(buffer.owner_));
  }
  const std::lock_guard lock(mutex_);
  use_.live_bytes -= buffer.size_bytes_;
  use_.pooled_bytes += buffer.capacity_bytes_;
  // In front of its equals: the block that was used last is the likeliest to be in a cache.
  free_blocks_.emplace_hint(free_blocks_.lower_bound(buffer.capacity_bytes_), buffer.capacity_bytes_, buffer.address_);
  shrink_to(backend_.properties().memory_bytes / 4);
}

void MemoryPool::finish_queue() noexcept {
  const Uninterruptible whole;
  try {
    queue_.finish();
  } catch (const Error&) {
    // A failed queue runs nothing more, and reports its failure again at its next use.
  }
}

void MemoryPool::shrink_to(std::size_t pooled_bytes) noexcept {
  if (use_.pooled_bytes <= pooled_bytes) return;
  finish_queue();
  while (use_.pooled_bytes > pooled_bytes) {
    const auto largest = std::prev(free_blocks_.end());
    backend_.release(MemorySpace::Device, largest->second, largest->first);
    use_.pooled_bytes -= largest->first;
    free_blocks_.erase(largest);
  }
}

MemoryUse MemoryPool::use() const {
  check_not_forked_in_use();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  return use_;
}

void MemoryPool::reset_peak() {
  check_not_forked_in_use();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  use_.peak_bytes = use_.live_bytes;
}

}  // namespace tenure::runtime
