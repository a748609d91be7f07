#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "runtime/backend.hpp"
#include "runtime/memory/cgroups.hpp"

namespace tenure::runtime {

/// Keeps a pool's host allocations within the cgroups' memory limits. Linux would grant an allocation beyond them, and
/// then kill the process when the memory is touched. Not thread-safe.
class CgroupGuard {
 public:
  /// `memory` must outlive it.
  explicit CgroupGuard(const CgroupMemory& memory) : memory_(memory) {}

  /// Whether a new block fits. The groups' usage is read only once for every few MiB that are asked for.
  bool admits(std::size_t size_bytes);

  /// A group's usage counts a page only once it is touched, so until then the guard counts it.
  void note_allocated(Address address, std::size_t size_bytes);
  void note_released(Address address) noexcept;

 private:
  /// Asks Linux which pages of the new blocks are resident, and stops tracking the blocks that have been touched.
  std::uint64_t count_untouched_bytes();

  const CgroupMemory& memory_;
  std::size_t unchecked_bytes_ = 0;
  /// The sizes of the blocks that may have untouched pages, and their sum.
  std::map<Address, std::size_t> new_blocks_;
  std::uint64_t new_bytes_ = 0;
};

}  // namespace tenure::runtime
