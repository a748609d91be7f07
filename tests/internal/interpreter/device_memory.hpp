#pragma once

#include <map>
#include <vector>

#include "internal/interpreter/scalar_ops.hpp"
#include "runtime/backend.hpp"

namespace tenure::testing {

using runtime::Address;

struct Allocation {
  Address start = 0;
  std::vector<std::byte> bytes;
  /// For each byte, the last launch or upload that wrote it, counted from 1.
  std::vector<int> writer;

  std::size_t offset_of(Address address, std::size_t size_bytes) const {
    require(address >= start && address - start + size_bytes <= bytes.size(), "access outside the allocation");
    return address - start;
  }
};

/// Allocations lie far apart, because a kernel's address argument may point just outside the one that it means.
class DeviceMemory {
 public:
  Address allocate(std::size_t size_bytes) {
    const Address start = ++count_ * spacing;
    allocations_[start] = {start, std::vector(size_bytes, std::byte{0x7e}), std::vector<int>(size_bytes)};
    return start;
  }

  /// The current launch or upload.
  int turn = 0;

  void release(Address start) { allocations_.erase(start); }
  Allocation& nearest(Address address) { return allocations_.at((address + spacing / 2) / spacing * spacing); }

 private:
  static constexpr Address spacing = Address{1} << 40;
  Address count_ = 0;
  std::map<Address, Allocation> allocations_;
};

}  // namespace tenure::testing
