#include "backends/vulkan/hazards.hpp"

#include <algorithm>

namespace tenure::vulkan {
namespace {

using runtime::Extent;

/// With more tracked ranges than this, a barrier is cheaper than searching them.
constexpr std::size_t max_extents = 256;

bool overlap(std::span<const Extent> some, std::span<const Extent> others) {
  return std::ranges::any_of(some, [&](const Extent& a) {
    return std::ranges::any_of(others, [&](const Extent& b) {
      return a.address < b.address + b.size_bytes && b.address < a.address + a.size_bytes;
    });
  });
}

}  // namespace

bool Hazards::needs_barrier(const runtime::Footprint* footprint) {
  const bool is_needed = footprint == nullptr || has_touched_all_ || reads_.size() + writes_.size() > max_extents ||
                         overlap(footprint->reads, writes_) || overlap(footprint->writes, writes_) ||
                         overlap(footprint->writes, reads_);
  if (is_needed) {
    reads_.clear();
    writes_.clear();
  }
  has_touched_all_ = footprint == nullptr;
  if (footprint != nullptr) {
    reads_.insert(reads_.end(), footprint->reads.begin(), footprint->reads.end());
    writes_.insert(writes_.end(), footprint->writes.begin(), footprint->writes.end());
  }
  return is_needed;
}

}  // namespace tenure::vulkan
