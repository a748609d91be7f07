#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace tenure::vulkan {

/// Where a kernel finds its arguments, in 32-bit words. The first is the number of the dispatch's first group, and the
/// second is zero. An argument takes one word or two, or none if it is unused. The words that push constants have no
/// room for are in a buffer, whose address is then the last two push constants.
class ArgumentLayout {
 public:
  ArgumentLayout(const ir::Kernel& kernel, std::int64_t push_bytes);

  struct Place {
    std::uint32_t first_word = 0;
    std::uint32_t word_count = 0;
  };

  const Place& place_of(std::size_t slot) const { return places_[slot]; }
  std::uint32_t word_count() const { return word_count_; }
  /// The leading words that are push constants.
  std::uint32_t pushed_count() const { return pushed_count_; }
  bool overflows() const { return pushed_count_ < word_count_; }
  /// With the buffer's address.
  std::uint32_t push_constant_count() const { return pushed_count_ + (overflows() ? 2 : 0); }

  void pack(std::span<const std::uint64_t> arguments, std::vector<std::uint32_t>& words) const;

 private:
  std::vector<Place> places_;
  std::uint32_t word_count_ = 0;
  std::uint32_t pushed_count_ = 0;
};

}  // namespace tenure::vulkan
