#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/ir/kernel.hpp"

// Takes a kernel's 64-bit arguments, and packs them into the 32-bit words of its push constants.

namespace tenure::vulkan {

/// Where a kernel finds its arguments, in 32-bit words. Word 0 is the index of the dispatch's first group, and word 1
/// is zero. An argument takes one word or two, or none if it is unused. Words that do not fit in the push constants go
/// in a buffer, whose address is then the last two push constants.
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
  /// Includes the two words of the overflow buffer's address, if there is one.
  std::uint32_t push_constant_count() const { return pushed_count_ + (overflows() ? 2 : 0); }

  void pack(std::span<const std::uint64_t> arguments, std::vector<std::uint32_t>& words) const;

 private:
  std::vector<Place> places_;
  std::uint32_t word_count_ = 0;
  std::uint32_t pushed_count_ = 0;
};

}  // namespace tenure::vulkan
