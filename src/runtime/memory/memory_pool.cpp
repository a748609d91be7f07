#include "runtime/memory/memory_pool.hpp"

#include <algorithm>
#include <bit>

#include "base/constants.hpp"
#include "base/error.hpp"
#include "runtime/memory/host_limits.hpp"
#include "runtime/memory/host_memory.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {
namespace {

/// If all free blocks of a size are busy on other streams, the pool allocates a new one, until two are busy. For small
/// blocks it allows more, up to these limits. Beyond that it reuses a busy block.
constexpr std::size_t max_busy_blocks = 32;
constexpr std::size_t max_busy_bytes = 32 * mebibyte;

std::size_t rounded_up(std::size_t size_bytes, std::size_t step) { return (size_bytes + step - 1) / step * step; }

/// Rounds up to one of eight sizes per power of two, so that slightly different sizes reuse a block. A large block
/// wastes under 2 MiB.
std::size_t rounded_capacity(std::size_t size_bytes) {
  return rounded_up(size_bytes, std::clamp(std::bit_floor(size_bytes) / 8, allocation_alignment_bytes, 2 * mebibyte));
}

/// How much freed memory to keep. Pinned memory is slow to allocate, so more of it is kept than of ordinary host
/// memory.
std::size_t max_pooled_bytes(MemorySpace space, std::uint64_t memory_bytes) {
  if (space == MemorySpace::Host) return 64 * mebibyte;
  return memory_bytes / (space == MemorySpace::Device ? 4 : 16);
}

bool is_free_for(const Block& block, const Stream* writer) {
  return std::ranges::all_of(block.uses, [&](const Point& use) { return use.stream == writer || use.is_done(); });
}

// These two treat a lost device's work as done: it runs nothing more, and reports the error again at its next use.

bool is_idle(const Block& block) noexcept {
  return std::ranges::all_of(block.uses, [](const Point& use) {
    try {
      return use.is_done();
    } catch (const Error&) {
      return true;
    }
  });
}

void wait_for_uses(const Block& block) noexcept {
  const Uninterruptible whole;
  for (const Point& use : block.uses) {
    try {
      use.wait();
    } catch (const Error&) {
      continue;
    }
  }
}

std::string amount(std::uint64_t size_bytes) { return format_bytes(static_cast<double>(size_bytes)); }

}  // namespace

MemoryPool::MemoryPool(Backend& backend, MemorySpace space, const std::string& device_name)
    : backend_(backend),
      space_(space),
      is_of_host_device_(backend.properties().is_host),
      only_counts_(space == MemorySpace::Device && backend.arrays() != nullptr),
      device_name_(device_name),
      memory_bytes_(space == MemorySpace::Device ? backend.properties().memory_bytes : host_memory_bytes()),
      fork_watch_(device_name, is_of_host_device_) {
  const bool is_host_memory = space != MemorySpace::Device || is_of_host_device_;
  if (is_host_memory && own_cgroup_memory().limit_bytes()) cgroup_guard_.emplace(own_cgroup_memory());
}

MemoryPool::~MemoryPool() {
  const WaitScope scope;
  Lock lock(mutex_);
  shrink_to(lock, 0);
}

std::shared_ptr<Buffer> MemoryPool::allocate(std::size_t size_bytes, const Stream* writer) {
  if (size_bytes == 0) return std::make_shared<Buffer>(*this, Block{}, 0);
  fork_watch_.check();
  const WaitScope scope;
  Lock lock(mutex_);
  if (only_counts_ && size_bytes > room_bytes()) refuse(size_bytes, size_bytes);
  Block block = only_counts_ ? Block{0, size_bytes} : find_block(lock, size_bytes, writer);
  held_bytes_ += block.capacity_bytes;
  unused_bytes_.store(room_bytes(), std::memory_order_relaxed);
  use_.live_bytes += size_bytes;
  use_.peak_bytes = std::max(use_.peak_bytes, use_.live_bytes);
  high_water_bytes_ = std::max(high_water_bytes_, use_.live_bytes);
  return make_recycled<Buffer>(*this, std::move(block), size_bytes);
}

Block MemoryPool::find_block(Lock& lock, std::size_t size_bytes, const Stream* writer) {
  // Under a limit, do not round sizes up beyond the alignment, or reuse a larger block.
  const std::size_t capacity_bytes = limit_bytes_ ? allocated_bytes(size_bytes) : rounded_capacity(size_bytes);
  const std::size_t largest_bytes = limit_bytes_ ? capacity_bytes : capacity_bytes + capacity_bytes / 4;
  std::size_t busy_blocks = 0;
  auto block = free_blocks_.lower_bound(capacity_bytes);
  for (; block != free_blocks_.end() && block->first <= largest_bytes && busy_blocks < max_busy_blocks; ++block) {
    if (is_free_for(block->second, writer)) return take(block);
    ++busy_blocks;
  }
  if (busy_blocks == 0) {
    const bool takes_larger = block != free_blocks_.end() && is_free_for(block->second, writer) &&
                              is_better_than_replacing(block->first, capacity_bytes);
    return takes_larger ? take(block) : make_room_for(lock, capacity_bytes, size_bytes);
  }

  // Prefer a new block: reusing a busy one would serialise two streams.
  if (busy_blocks < max_busy_blocks && (busy_blocks < 2 || busy_blocks * capacity_bytes < max_busy_bytes)) {
    if (const Address address = try_allocate(capacity_bytes)) return {address, capacity_bytes};
  }
  return take(std::prev(free_blocks_.upper_bound(largest_bytes)));
}

std::size_t MemoryPool::kept_bytes() const { return std::max(high_water_bytes_, 32 * mebibyte); }

bool MemoryPool::is_better_than_replacing(std::size_t block_bytes, std::size_t capacity_bytes) const {
  constexpr std::size_t max_ratio = 8;
  const std::size_t wasted_bytes = held_bytes_ - use_.live_bytes + block_bytes - capacity_bytes;
  return !limit_bytes_ && use_.pooled_bytes > kept_bytes() && block_bytes <= max_ratio * capacity_bytes &&
         wasted_bytes <= high_water_bytes_ / 2;
}

Block MemoryPool::take(FreeBlocks::iterator free_block) {
  Block block = std::move(free_block->second);
  free_blocks_.erase(free_block);
  use_.pooled_bytes -= block.capacity_bytes;
  return block;
}

Address MemoryPool::try_allocate(std::size_t capacity_bytes) {
  // A host that overcommits would grant more than it has, and end the process when the memory is touched.
  if (use_.pooled_bytes + capacity_bytes > room_bytes()) return 0;
  if (cgroup_guard_ && !cgroup_guard_->admits(capacity_bytes)) return 0;
  const Address address =
      space_ == MemorySpace::Host ? allocate_host(capacity_bytes) : backend_.allocate(space_, capacity_bytes);
  // A GPU's driver touches the memory that it pins, so the cgroup counts that already.
  const bool is_untouched = space_ == MemorySpace::Host || is_of_host_device_;
  if (cgroup_guard_ && address != 0 && is_untouched) cgroup_guard_->note_allocated(address, capacity_bytes);
  return address;
}

Block MemoryPool::make_room_for(Lock& lock, std::size_t capacity_bytes, std::size_t size_bytes) {
  if (capacity_bytes <= room_bytes()) {
    // Blocks that fit no request must not pile up while a program's sizes grow.
    shrink_to(lock, std::min(kept_bytes(), room_bytes() - capacity_bytes));
    if (const Address address = try_allocate(capacity_bytes)) return {address, capacity_bytes};
    shrink_to(lock, 0);
    if (const Address address = try_allocate(capacity_bytes)) return {address, capacity_bytes};
  }
  refuse(capacity_bytes, size_bytes);
}

void MemoryPool::refuse(std::size_t capacity_bytes, std::size_t size_bytes) const {
  const bool is_limited = limit_bytes_ && held_bytes_ + capacity_bytes > *limit_bytes_;
  const char* owner = space_ == MemorySpace::Device ? "device" : "host";
  if (cgroup_guard_ && own_cgroup_memory().limit_bytes() == memory_bytes_) owner = "process's cgroup";
  const std::string allowed =
      is_limited ? amount(*limit_bytes_) + " allowed by the memory limit"
                 : formatted("{} allowed: all that the {} has, less what others hold", amount(memory_bytes_), owner);
  const bool is_rounding_at_fault = is_limited && held_bytes_ + size_bytes <= *limit_bytes_;
  const std::string message =
      formatted("{} is out of {}memory: {} asked for{}, {} in use, {}", device_name_,
                space_ == MemorySpace::Device ? "" : formatted("{} ", memory_space_name(space_)), amount(size_bytes),
                is_rounding_at_fault ? " and rounded up to a multiple of 256 bytes" : "", amount(held_bytes_), allowed);
  if (is_limited) throw OverLimit(message);
  throw MemoryError(message);
}

void MemoryPool::take_back(Buffer& buffer) noexcept {
  Block& block = buffer.block_;
  if ((block.capacity_bytes == 0 && !buffer.owner_) || fork_watch_.is_lost()) return;
  const WaitScope scope;
  for (Point& use : block.uses) {
    if (use.epoch == Point::open) use = use.stream->now();
  }
  if (buffer.is_foreign_) {
    // Its owner knows nothing of Tenure's streams, so wait for the queued work before giving it back.
    wait_for_uses(block);
    return release_after_scope(std::move(buffer.owner_));
  }
  Lock lock(mutex_);
  const std::size_t capacity_bytes = block.capacity_bytes;
  use_.live_bytes -= buffer.size_bytes_;
  held_bytes_ -= capacity_bytes;
  unused_bytes_.store(room_bytes(), std::memory_order_relaxed);
  if (only_counts_) return;
  use_.pooled_bytes += capacity_bytes;
  // Do not shrink after a loan. That would query the other library's work, and invalidate a CUDA graph that it may be
  // capturing.
  const bool was_lent =
      std::ranges::any_of(block.uses, [](const Point& use) { return use.stream->is_of_other_libraries(); });
  // Insert it before other blocks of its size: the most recently used block is the likeliest to be in a cache.
  free_blocks_.emplace_hint(free_blocks_.lower_bound(capacity_bytes), capacity_bytes, std::move(block));
  if (!was_lent) shrink_to(lock, std::min(max_pooled_bytes(space_, memory_bytes_), room_bytes()));
}

void MemoryPool::shrink_to(Lock& lock, std::size_t pooled_bytes) noexcept {
  while (use_.pooled_bytes > pooled_bytes) {
    const auto last = std::prev(free_blocks_.end());
    if (!is_idle(last->second)) {
      const Block busy = last->second;
      lock.unlock();
      wait_for_uses(busy);
      lock.lock();
      continue;
    }
    const Block largest = take(last);
    if (cgroup_guard_) cgroup_guard_->note_released(largest.address);
    if (space_ == MemorySpace::Host) {
      release_host(largest.address);
    } else {
      backend_.release(space_, largest.address, largest.capacity_bytes);
    }
  }
}

std::uint64_t MemoryPool::cap_bytes() const { return std::min(memory_bytes_, limit_bytes_.value_or(memory_bytes_)); }
std::size_t MemoryPool::room_bytes() const { return cap_bytes() - std::min<std::uint64_t>(cap_bytes(), held_bytes_); }

void MemoryPool::set_limit(std::optional<std::uint64_t> limit_bytes) {
  fork_watch_.check();
  const WaitScope scope;
  Lock lock(mutex_);
  limit_bytes_ = limit_bytes;
  unused_bytes_.store(room_bytes(), std::memory_order_relaxed);
  shrink_to(lock, room_bytes());
}

bool MemoryPool::has_limit() const {
  fork_watch_.check();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  return limit_bytes_.has_value();
}

std::size_t MemoryPool::excess_bytes(std::size_t size_bytes) const {
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  const std::uint64_t total_bytes = held_bytes_ + (only_counts_ ? size_bytes : allocated_bytes(size_bytes));
  return total_bytes - std::min(total_bytes, cap_bytes());
}

void MemoryPool::release_free_blocks() {
  const WaitScope scope;
  Lock lock(mutex_);
  shrink_to(lock, 0);
}

std::uint64_t MemoryPool::available_bytes() const {
  fork_watch_.check();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  return std::min<std::uint64_t>(room_bytes(), backend_.free_bytes() + use_.pooled_bytes);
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
