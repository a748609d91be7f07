#include "runtime/memory/cgroup_guard.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/constants.hpp"

namespace tenure::runtime {
namespace {

/// Reading the usage takes some tens of microseconds, which is little beside the first touch of this much memory. It
/// must stay well within the reserve that `CgroupMemory::room_bytes` leaves.
constexpr std::size_t check_interval_bytes = 4 * mebibyte;
/// Smaller blocks are not tracked: they are assumed to be touched at once.
constexpr std::size_t min_watched_bytes = std::size_t{128} << 10;

/// The bytes not yet resident, counting only the pages that lie wholly within the block.
std::size_t untouched_bytes_of(Address address, std::size_t size_bytes) {
  const auto page_bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t end_page = (address + size_bytes) / page_bytes;
  std::array<unsigned char, 4096> states{};
  std::size_t untouched_pages = 0;
  for (std::size_t page = (address + page_bytes - 1) / page_bytes; page < end_page; page += states.size()) {
    const std::size_t count = std::min(states.size(), end_page - page);
    if (::mincore(host_pointer(page * page_bytes), count * page_bytes, states.data()) != 0) break;
    for (std::size_t i = 0; i < count; ++i) untouched_pages += (states[i] & 1) == 0 ? 1 : 0;
  }
  return untouched_pages * page_bytes;
}

}  // namespace

bool CgroupGuard::admits(std::size_t size_bytes) {
  if (unchecked_bytes_ + size_bytes < check_interval_bytes) {
    unchecked_bytes_ += size_bytes;
    return true;
  }
  const std::uint64_t room_bytes = memory_.room_bytes();
  if (size_bytes + new_bytes_ > room_bytes) {
    const std::uint64_t wanted_bytes = size_bytes + count_untouched_bytes();
    // The C library may be keeping freed memory, which the groups count as used.
    if (wanted_bytes > room_bytes && (::malloc_trim(0) == 0 || wanted_bytes > memory_.room_bytes())) return false;
  }
  unchecked_bytes_ = 0;
  return true;
}

void CgroupGuard::note_allocated(Address address, std::size_t size_bytes) {
  if (size_bytes < min_watched_bytes) return;
  new_blocks_.emplace(address, size_bytes);
  new_bytes_ += size_bytes;
}

void CgroupGuard::note_released(Address address) noexcept {
  if (const auto block = new_blocks_.extract(address)) new_bytes_ -= block.mapped();
}

std::uint64_t CgroupGuard::count_untouched_bytes() {
  std::uint64_t total_bytes = 0;
  for (auto block = new_blocks_.begin(); block != new_blocks_.end();) {
    const auto [address, size_bytes] = *block++;
    const std::size_t untouched_bytes = untouched_bytes_of(address, size_bytes);
    total_bytes += untouched_bytes;
    // A pool rounds sizes up by this much at most, and that end of a block may never be touched.
    if (untouched_bytes <= std::min<std::size_t>(size_bytes / 8, 2 * mebibyte)) note_released(address);
  }
  return total_bytes;
}

}  // namespace tenure::runtime
